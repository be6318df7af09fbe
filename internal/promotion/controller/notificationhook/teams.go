package notificationhook

import (
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/remote/words"
)

// teamsRun bounds one text, which keeps a card well under the 28 KB that Teams takes.
const teamsRun = 2000

// teamsText breaks up {{DATE()}} and <at>, which are not Markdown, with a zero-width space.
var teamsText = strings.NewReplacer("{", "{\u200b", "<", "<\u200b")

// teamsMessage is what a Teams workflow's webhook takes: an Adaptive Card. All its text is
// in TextRuns, since a TextBlock and a FactSet would read it as Markdown.
func teamsMessage(n *v1alpha1.Notification) object {
	title := teamsPlain(headline(n))
	title["size"], title["weight"] = "Medium", "Bolder"
	body := []object{{"type": "RichTextBlock", "inlines": []object{title}}}
	if message := words.OneLine(n.Message); message != "" {
		body = append(body, object{"type": "RichTextBlock", "inlines": []object{teamsPlain(message)}})
	}
	for i, fact := range facts(n) {
		label := teamsPlain(fact.label + ": ")
		label["weight"] = "Bolder"
		line := object{"type": "RichTextBlock", "inlines": []object{label, teamsPlain(fact.value)}}
		if i > 0 {
			line["spacing"] = "None"
		}
		body = append(body, line)
	}
	for i, text := range changes(n) {
		line := object{"type": "RichTextBlock", "inlines": []object{teamsPlain(text)}}
		if i > 0 {
			line["spacing"] = "None"
		}
		body = append(body, line)
	}
	actions := []object{}
	for _, link := range links(n) {
		actions = append(actions, object{"type": "Action.OpenUrl", "title": link.label, "url": link.value})
	}
	card := object{
		"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2",
		"body": body, "actions": actions, "msteams": object{"width": "Full"},
	}
	return object{"type": "message", "attachments": []object{{"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": nil, "content": card}}}
}

func teamsPlain(text string) object {
	return object{"type": "TextRun", "text": condition.Clip(teamsText.Replace(text), teamsRun)}
}
