package v1alpha1

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
)

const (
	// foundPlainFor is how many promotions it takes to pack an entry that was found. Until then it is news.
	foundPlainFor = 3
	// maxUnpacked is more than one object could hold without packing.
	maxUnpacked = 2 << 20
)

// A writer takes a megabyte to make.
var packers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// Packed returns the Ledger as it is stored, with its older entries in record.older. The API
// server walks every field several times at each write, and a controller holds every Ledger
// in memory, so both would pay for history that is seldom read.
// The result shares memory with it.
func (l *Ledger) Packed() *Ledger {
	entries := l.Record.Entries
	plain := firstPlain(entries)
	if plain == 0 || len(l.Record.Older) > 0 {
		return l
	}
	var older bytes.Buffer
	packer := packers.Get().(*gzip.Writer)
	defer packers.Put(packer)
	packer.Reset(&older)
	// Entries can always be encoded, and a buffer takes every write.
	_ = json.NewEncoder(packer).Encode(entries[:plain])
	_ = packer.Close()

	packed := *l
	packed.Record.Entries, packed.Record.Older = entries[plain:], older.Bytes()
	return &packed
}

// firstPlain returns the place of the last promotion, or of the earliest found entry that is still news.
func firstPlain(entries []LedgerEntry) (first int) {
	for i, promotions := len(entries)-1, 0; i >= 0 && promotions < foundPlainFor; i-- {
		if entries[i].Found || promotions == 0 {
			first = i
		}
		if !entries[i].Found {
			promotions++
		}
	}
	return first
}

// Unpacked returns the Ledger with all its entries in record.entries. The result shares memory with l.
func (l *Ledger) Unpacked() (*Ledger, error) {
	if len(l.Record.Older) == 0 {
		return l, nil
	}
	older, err := unpack(l.Record.Older)
	if err != nil {
		return nil, fmt.Errorf("record.older of Ledger %s/%s is damaged, so restore or delete the Ledger: %w", l.Namespace, l.Name, err)
	}
	whole := *l
	whole.Record.Entries, whole.Record.Older = slices.Concat(older, l.Record.Entries), nil
	return &whole, nil
}

func unpack(packed []byte) (entries []LedgerEntry, _ error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(reader, maxUnpacked+1))
	if err != nil {
		return nil, err
	} else if len(text) > maxUnpacked {
		return nil, fmt.Errorf("it holds more than %d MiB", maxUnpacked>>20)
	}
	err = json.Unmarshal(text, &entries)
	return entries, err
}
