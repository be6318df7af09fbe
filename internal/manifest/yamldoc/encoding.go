package yamldoc

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// encoding is how a file is saved. The zero value is bare UTF-8.
type encoding struct {
	bom   string
	utf16 byteOrder
}

func detectEncoding(data []byte) encoding {
	for _, enc := range []encoding{{"\xef\xbb\xbf", nil}, {"\xff\xfe", binary.LittleEndian}, {"\xfe\xff", binary.BigEndian}} {
		if bytes.HasPrefix(data, []byte(enc.bom)) {
			return enc
		}
	}
	// Without a mark, YAML tells UTF-16 by the zero half of its first character.
	switch {
	case len(data) < 2:
	case data[0] != 0 && data[1] == 0:
		return encoding{utf16: binary.LittleEndian}
	case data[0] == 0 && data[1] != 0:
		return encoding{utf16: binary.BigEndian}
	}
	return encoding{}
}

// decode refuses broken UTF-16, which could not be written back as it was.
func decode(data []byte) (string, encoding, error) {
	enc := detectEncoding(data)
	data = data[len(enc.bom):]
	if enc.utf16 == nil {
		return string(data), enc, nil
	}
	text := make([]byte, 0, len(data)/2)
	for len(data) >= 2 {
		r, width := rune(enc.utf16.Uint16(data)), 2
		if utf16.IsSurrogate(r) {
			if len(data) < 4 {
				break
			}
			if r, width = utf16.DecodeRune(r, rune(enc.utf16.Uint16(data[2:]))), 4; r == utf8.RuneError {
				break
			}
		}
		text, data = utf8.AppendRune(text, r), data[width:]
	}
	if len(data) > 0 {
		return "", enc, (&File{Text: string(text)}).Errorf(len(text), "the text is not valid UTF-16")
	}
	return string(text), enc, nil
}

// encode adds a mark where the text has come to begin with a character that does not show the encoding.
func (e encoding) encode(text string) []byte {
	if out := e.spell(text); text == "" || detectEncoding(out) == e {
		return out
	}
	return e.spell("\ufeff" + text)
}

func (e encoding) spell(text string) []byte {
	out := append(make([]byte, 0, len(e.bom)+len(text)), e.bom...)
	if e.utf16 == nil {
		return append(out, text...)
	}
	for _, unit := range utf16.Encode([]rune(text)) {
		out = e.utf16.AppendUint16(out, unit)
	}
	return out
}

// checkCharacters leaves the parser free to use a zero byte for the end of input.
func (f *File) checkCharacters() error {
	for i := afterPrintable(f.Text, 0); i < len(f.Text); i = afterPrintable(f.Text, i+1) {
		switch c := f.Text[i]; {
		case isBreak(c), c == '\t':
		case c < ' ':
			return f.Errorf(i, "the control character %U is not allowed", c)
		default:
			_, width := utf8.DecodeRuneInString(f.Text[i:])
			if width == 1 {
				return f.Errorf(i, "the text is not valid UTF-8")
			}
			i += width - 1
		}
	}
	return nil
}
