package git

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

var packTypes = map[string]byte{commitObject: 1, treeObject: 2, blobObject: 3}

// writePack stores distinct objects as one pack, in the formats of
// gitformat-pack(5), without starting a process.
func (r *Repo) writePack(objects []*object) error {
	pack, index, err := encodePack(objects)
	if err != nil {
		return err
	}
	base := filepath.Join(r.packDir(), "pack-"+hex.EncodeToString(pack[len(pack)-sha1.Size:]))
	return r.engine.withRoom(r, func() error {
		if err := writeAtomically(base+".pack", pack); err != nil {
			return err
		}
		// Its trees name blobs that only the remote has, which the marker tells git.
		if err := os.WriteFile(base+".promisor", nil, 0o600); err != nil {
			return err
		}
		return writeAtomically(base+".idx", index) // Git sees a pack once it has an index.
	})
}

// A writer takes a megabyte to make.
var deflaters = sync.Pool{New: func() any {
	deflater, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // The level is valid.
	return deflater
}}

func encodePack(objects []*object) (pack, index []byte, err error) {
	slices.SortFunc(objects, func(a, b *object) int { return strings.Compare(a.id, b.id) })
	be := binary.BigEndian
	body := bytes.NewBuffer(be.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(objects))))
	deflater := deflaters.Get().(*zlib.Writer)
	defer deflaters.Put(deflater)
	var ids, checksums, offsets []byte
	var fanout [256]uint32
	for _, o := range objects {
		offset := body.Len()
		if offset >= 1<<31 {
			return nil, nil, errors.New("the commits are larger than 2 GiB")
		}
		body.Write(packHeader(o))
		deflater.Reset(body)
		_, err := deflater.Write(o.data)
		id, errID := hex.DecodeString(o.id)
		if err := errors.Join(err, errID, deflater.Close()); err != nil {
			return nil, nil, err
		}
		fanout[id[0]]++
		ids = append(ids, id...)
		checksums = be.AppendUint32(checksums, crc32.ChecksumIEEE(body.Bytes()[offset:]))
		offsets = be.AppendUint32(offsets, uint32(offset))
	}
	pack = sealed(body.Bytes())
	index = []byte("\xfftOc\x00\x00\x00\x02")
	var total uint32
	for _, count := range fanout {
		total += count
		index = be.AppendUint32(index, total)
	}
	return pack, sealed(slices.Concat(index, ids, checksums, offsets, pack[len(pack)-sha1.Size:])), nil
}

// packHeader holds the type and four bits of the size, then the rest as a varint.
func packHeader(o *object) []byte {
	size := uint64(len(o.data))
	first := packTypes[o.kind]<<4 | byte(size&15)
	if size < 16 {
		return []byte{first}
	}
	return binary.AppendUvarint([]byte{first | 0x80}, size>>4)
}

func sealed(data []byte) []byte {
	sum := sha1.Sum(data)
	return append(data, sum[:]...)
}
