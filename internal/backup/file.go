package backup

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/sprocketdb/sprocket/storage"
)

// A backup is this line and a gzip stream. The stream holds the store's format version,
// each key and its value in order, an empty key, and the SHA-256 digest of all before.
// The version is a uvarint, and so is the length before each key and value.
const signature = "Sprocket backup 1\n"

// maxValueSize is far above anything that Sprocket stores.
const maxValueSize = 64 << 20

// ErrDamaged is the cause of every failure that is the file's fault.
var ErrDamaged = errors.New("the backup is damaged or incomplete")

type writer struct {
	out    *bufio.Writer
	zipped *gzip.Writer
	digest hash.Hash
	record []byte
}

func newWriter(to io.Writer) (*writer, error) {
	w := &writer{out: bufio.NewWriterSize(to, 64<<10), digest: sha256.New()}
	w.zipped, _ = gzip.NewWriterLevel(w.out, gzip.BestSpeed) // the level is valid
	_, _ = w.out.WriteString(signature)                      // into the buffer
	return w, w.write(binary.AppendUvarint(nil, storage.FormatVersion))
}

func (w *writer) write(data []byte) error {
	w.digest.Write(data)
	_, err := w.zipped.Write(data)
	return err
}

func (w *writer) add(key, value []byte) error {
	w.record = append(binary.AppendUvarint(w.record[:0], uint64(len(key))), key...)
	w.record = append(binary.AppendUvarint(w.record, uint64(len(value))), value...)
	return w.write(w.record)
}

func (w *writer) finish() error {
	return errors.Join(w.write([]byte{0}), w.write(w.digest.Sum(nil)), w.zipped.Close(), w.out.Flush())
}

// reader stops at its first error.
type reader struct {
	in     *bufio.Reader
	digest hash.Hash
	err    error
}

func (r *reader) number() (n uint64) {
	if r.err == nil {
		n, r.err = binary.ReadUvarint(r.in)
		r.digest.Write(binary.AppendUvarint(nil, n))
	}
	return n
}

func (r *reader) bytes(most uint64) []byte {
	size := r.number()
	if r.err == nil && size > most {
		r.err = fmt.Errorf("a record claims to have %d bytes", size)
	}
	if r.err != nil {
		return nil
	}
	data := make([]byte, size)
	_, r.err = io.ReadFull(r.in, data)
	r.digest.Write(data)
	return data
}

// read gives each record to fn, which may keep it. Only the end shows whether they were sound.
func read(from io.Reader, fn func(key, value []byte) error) error {
	first := make([]byte, len(signature))
	if _, err := io.ReadFull(from, first); err != nil || string(first) != signature {
		return fmt.Errorf("%w: it does not start as a backup of this version of Sprocket does", ErrDamaged)
	}
	zipped, err := gzip.NewReader(from)
	r := &reader{in: bufio.NewReaderSize(zipped, 64<<10), digest: sha256.New(), err: err}
	if format := r.number(); r.err == nil && format > storage.FormatVersion {
		return fmt.Errorf("%w (format %d), or is damaged", storage.ErrNewerFormat, format)
	}
	for key := r.bytes(storage.MaxKeySize); len(key) > 0; key = r.bytes(storage.MaxKeySize) {
		if value := r.bytes(maxValueSize); r.err == nil {
			if err := fn(key, value); err != nil {
				return err
			}
		}
	}
	if r.err == nil {
		var rest []byte
		if rest, r.err = io.ReadAll(io.LimitReader(r.in, sha256.Size+1)); r.err == nil && !bytes.Equal(rest, r.digest.Sum(nil)) {
			r.err = errors.New("its checksum does not match")
		}
	}
	if errors.Is(r.err, io.EOF) || errors.Is(r.err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: it ends too early", ErrDamaged)
	}
	if r.err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, r.err)
	}
	return nil
}
