package triage

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// Limits on one artifact. What lies beyond them is not read.
const (
	maxZipBytes       = 1 << 30 // on disk, since a zip cannot be read as a stream
	maxDirectoryBytes = 4 << 20 // a zip's list of files, which is held in memory
	maxUnpackedBytes  = 2 << 30 // counted again at each level
	maxMembers        = 2000
	maxDepth          = 3 // zip, gzip, tar
)

var errTooLarge = errors.New("it is over the limit of 2 GiB, unpacked")

// unpacker walks the logs in an artifact. It goes by content, because an upload need not be zipped.
type unpacker struct {
	bytesLeft   int64
	membersLeft int
	visit       func(log io.Reader)
}

// budgetReader takes what is really read, not what a header claims, from an allowance.
type budgetReader struct {
	io.Reader
	left *int64
}

func (c budgetReader) Read(p []byte) (int, error) {
	if *c.left <= 0 {
		return 0, errTooLarge
	}
	n, err := c.Reader.Read(p[:min(int64(len(p)), *c.left)])
	*c.left -= int64(n)
	return n, err
}

func (u *unpacker) open(content io.Reader, depth int) {
	const tarMagicAt = 257
	reader := bufio.NewReader(budgetReader{content, &u.bytesLeft})
	head, _ := reader.Peek(tarMagicAt + len("ustar"))
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		if depth == 0 {
			u.unzip(reader)
		}
	case bytes.HasPrefix(head, []byte{0x1f, 0x8b}):
		if inner, err := gzip.NewReader(reader); err == nil && depth < maxDepth {
			u.open(inner, depth+1)
		}
	case len(head) > tarMagicAt && string(head[tarMagicAt:]) == "ustar":
		if depth < maxDepth {
			u.untar(tar.NewReader(reader), depth+1)
		}
	case bytes.HasPrefix(head, []byte{0xff, 0xfe}), bytes.HasPrefix(head, []byte{0xfe, 0xff}): // as PowerShell saves
		u.visit(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(reader))
	default:
		u.visit(reader)
	}
}

// isLogFile passes over results, traces and scripts, which quote errors that did not happen.
func (u *unpacker) isLogFile(name string) bool {
	u.membersLeft--
	return slices.Contains([]string{".log", ".out", ".err", ".txt", ".gz", ".tgz", ".tar", ""}, strings.ToLower(path.Ext(name)))
}

func (u *unpacker) spent() bool { return u.membersLeft <= 0 || u.bytesLeft <= 0 }

func (u *unpacker) untar(archive *tar.Reader, depth int) {
	for !u.spent() {
		header, err := archive.Next()
		if err != nil {
			return
		}
		if u.isLogFile(header.Name) && header.Typeflag == tar.TypeReg {
			u.open(archive, depth)
		}
	}
}

func (u *unpacker) unzip(content io.Reader) {
	file, err := os.CreateTemp("", "nightbump-logs-")
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }()
	_ = os.Remove(file.Name()) // at once, so that a crash leaves nothing behind
	size, err := io.Copy(file, io.LimitReader(content, maxZipBytes))
	if err != nil {
		return
	}
	spool := &limitedReaderAt{file, maxDirectoryBytes}
	archive, err := zip.NewReader(spool, size)
	if err != nil {
		return
	}
	spool.left = maxUnpackedBytes
	for _, member := range archive.File {
		if u.spent() {
			return
		}
		if !u.isLogFile(member.Name) || !member.Mode().IsRegular() {
			continue
		}
		if inner, err := member.Open(); err == nil {
			u.open(inner, 1)
			_ = inner.Close()
		}
	}
}

// limitedReaderAt is a file of which only so much may be read.
type limitedReaderAt struct {
	file io.ReaderAt
	left int64
}

func (r *limitedReaderAt) ReadAt(p []byte, offset int64) (int, error) {
	if r.left -= int64(len(p)); r.left < 0 {
		return 0, io.ErrShortBuffer
	}
	return r.file.ReadAt(p, offset)
}
