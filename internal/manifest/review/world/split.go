package world

import (
	"encoding/json"
	"strings"
)

// span is a part of a text. These functions go by the look of lines, which a quoted
// scalar can imitate. The parts then do not parse, and that is how a caller knows.
type span struct{ start, end int }

// documentsOf divides a stream before each --- marker.
func documentsOf(text string) (documents []span) {
	start, at := 0, 0
	for line := range strings.Lines(text) {
		if at > start && startsWithWord(line, "---") {
			documents, start = append(documents, span{start, at}), at
		}
		at += len(line)
	}
	return append(documents, span{start, at})
}

func startsWithWord(line, word string) bool {
	rest, ok := strings.CutPrefix(line, word)
	return ok && (rest == "" || strings.ContainsAny(rest[:1], " \t\r\n"))
}

// itemsOf finds the entries of a document's top-level key items, in block YAML or in JSON.
func itemsOf(text string, doc span) (items []span, dashed bool) {
	if strings.HasPrefix(strings.TrimSpace(text[doc.start:doc.end]), "{") {
		return itemsInJSON(text, doc), false
	}
	at, inside, indent := doc.start, false, -1
	for line := range strings.Lines(text[doc.start:doc.end]) {
		content := strings.TrimLeft(line, " ")
		switch column := len(line) - len(content); {
		case !inside:
			inside = startsWithWord(line, "items:")
		case strings.TrimSpace(content) == "" || content[0] == '#' || indent >= 0 && column > indent:
		case startsWithWord(content, "-") && (indent < 0 || column == indent):
			items, indent = append(items, span{start: at}), column
		default:
			return items, true
		}
		if at += len(line); len(items) > 0 {
			items[len(items)-1].end = at
		}
	}
	return items, true
}

func itemsInJSON(text string, doc span) (items []span) {
	decoder := json.NewDecoder(strings.NewReader(text[doc.start:doc.end]))
	opens := func(bracket json.Delim) bool {
		token, err := decoder.Token()
		return err == nil && token == bracket
	}
	var value json.RawMessage
	if !opens('{') {
		return nil
	}
	for key, err := decoder.Token(); key != "items"; key, err = decoder.Token() {
		if err != nil || decoder.Decode(&value) != nil {
			return nil
		}
	}
	if !opens('[') {
		return nil
	}
	for decoder.More() {
		if decoder.Decode(&value) != nil {
			return nil
		}
		end := doc.start + int(decoder.InputOffset())
		items = append(items, span{end - len(value), end})
	}
	return items
}
