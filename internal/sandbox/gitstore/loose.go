package gitstore

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1" //nolint:gosec // it is how git names objects
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// A compressor takes a megabyte to set up.
var compressors = sync.Pool{New: func() any { return zlib.NewWriter(nil) }}

func encodeObject(kind string, data []byte) (sha string, object []byte) {
	object = append(fmt.Appendf(nil, "%s %d\x00", kind, len(data)), data...)
	sum := sha1.Sum(object) //nolint:gosec // as above
	return hex.EncodeToString(sum[:]), object
}

// write stores a loose object itself, as starting git for each would be most of a bump's cost.
func (s *Store) write(kind string, data []byte) (string, error) {
	sha, object := encodeObject(kind, data)
	dir := filepath.Join(s.dir, "objects", sha[:2])
	if _, err := os.Stat(filepath.Join(dir, sha[2:])); err == nil {
		return sha, nil
	}
	var packed bytes.Buffer // takes every write
	compressor, _ := compressors.Get().(*zlib.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(&packed)
	_, _ = compressor.Write(object)
	_ = compressor.Close()

	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(dir, "tmp_obj_")
	if err != nil {
		return "", err
	}
	_, err = file.Write(packed.Bytes())
	if err := errors.Join(err, file.Close()); err != nil {
		return "", err
	}
	return sha, os.Rename(file.Name(), filepath.Join(dir, sha[2:]))
}
