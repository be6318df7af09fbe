package notificationhook

import (
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/remote/words"
)

// Block Kit's limits. Slack refuses a whole message that is over one.
const slackHeader, slackSection, slackField = 150, 3000, 2000

// slackText keeps text from becoming a link or a mention. Servers that copy
// Slack's API also act on a bare @channel, which a zero-width space breaks up.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", " @", " @\u200b")

// slackMessage puts what others wrote only into plain_text. The text beside the blocks
// is for a phone's alert, and for servers that show no blocks.
func slackMessage(n *v1alpha1.Notification) object {
	text := slackText.Replace(sentence(n))
	blocks := []object{{"type": "header", "text": slackPlain(headline(n), slackHeader)}}
	if message := words.OneLine(n.Message); message != "" {
		blocks = append(blocks, object{"type": "section", "text": slackPlain(message, slackSection)})
	}
	var fields []object
	for _, fact := range facts(n) {
		fields = append(fields, slackPlain(fact.label+": "+fact.value, slackField))
	}
	blocks = append(blocks, object{"type": "section", "fields": fields})
	if lines := changes(n); len(lines) > 0 {
		blocks = append(blocks, object{"type": "section", "text": slackPlain(strings.Join(lines, "\n"), slackSection)})
	}

	// A button would make Slack call an app, which an incoming webhook need not have.
	var anchors []string
	for _, link := range links(n) {
		address := slackText.Replace(link.value)
		text, anchors = text+" "+address, append(anchors, "<"+address+"|"+link.label+">")
	}
	if len(anchors) > 0 {
		blocks = append(blocks, object{"type": "section", "text": object{"type": "mrkdwn", "text": strings.Join(anchors, " · "), "verbatim": true}})
	}
	return object{"text": text, "blocks": blocks, "mrkdwn": false, "unfurl_links": false}
}

// slackPlain cuts text so that it fits once it is escaped, and never inside an escape.
func slackPlain(text string, limit int) object {
	for room := limit; len(slackText.Replace(text)) > limit; room -= room / 10 {
		text = condition.Clip(text, room)
	}
	return object{"type": "plain_text", "text": slackText.Replace(text), "emoji": false}
}
