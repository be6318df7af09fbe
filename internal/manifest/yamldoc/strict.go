package yamldoc

// Strict returns the same text, to be read as YAML 1.2 says and with none of the
// departures that Kubernetes tolerates. The error for one has [Error.Tolerated] set.
func (f *File) Strict() *File {
	return &File{Text: f.Text, encoding: f.encoding, strict: true, folding: f.folding}
}

// tolerate notes a departure from YAML 1.2. It is reported only if the document has no worse
// mistake, since a quote that is never closed begins as a line that is not indented.
func (p *parser) tolerate(offset int, mend string) {
	if p.file.strict && p.departure == nil {
		p.departure = p.file.Errorf(offset, "this is not valid YAML, though Kubernetes reads it; %s", mend)
		p.departure.Tolerated = true
	}
}

// checkComment is called at a #, which takes white space before it.
func (p *parser) checkComment() {
	if p.pos > 0 && p.text[p.pos-1] > ' ' {
		p.tolerate(p.pos, "put a space before the #")
	}
}

// checkIndent is called within a flow collection or a quoted scalar, whose later lines stand further in
// than the block around it. Everybody writes a closing bracket level with its key, so that is let pass.
func (p *parser) checkIndent() {
	if c := p.peek(); p.pos == p.first && p.indent <= p.outer && c != ']' && c != '}' {
		p.tolerate(p.line, "indent this line with spaces, further than the key or dash that it belongs to")
	}
}
