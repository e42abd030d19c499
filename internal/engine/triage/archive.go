package triage

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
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

// ErrNoLog is DiagnoseLog's answer to an archive with nothing in it to read.
var ErrNoLog = errors.New("it is damaged, or holds no .log, .out, .err or .txt file")

// DiagnoseLog says why a server failed, from its log or a zip, gzip or tar of logs.
// The diagnosis is zero where they show no error. With any error but ErrNoLog, it
// is that of the part that could be read.
func (s *Signatures) DiagnoseLog(content io.Reader) (Diagnosis, error) {
	found, err := s.scanArchive(content)
	if found.weight() == 0 && !found.died {
		return Diagnosis{}, err
	}
	return s.explain(found, ""), err
}

// scanArchive returns the most telling of its logs' findings. The logs of
// several workers have no common clock, so none of them is known to be first.
func (s *Signatures) scanArchive(content io.Reader) (best finding, err error) {
	logs, served := 0, false
	walk := unpacker{bytesLeft: maxUnpackedBytes, membersLeft: maxMembers, visit: func(log io.Reader) {
		reader := &firstError{Reader: log}
		found := s.scan(reader)
		logs++
		served = served || found.served
		err = cmp.Or(err, reader.err)
		if logs == 1 || s.tellsMore(found, best) {
			best = found
		}
	}}
	walk.open(content, 0)
	if logs == 0 {
		return best, ErrNoLog
	}
	best.served = served
	return best, err
}

// tellsMore prefers, of two sure findings, the one whose signature is listed first.
func (s *Signatures) tellsMore(a, b finding) bool {
	if a.certain() && b.certain() {
		return slices.Index(s.list, a.signature) < slices.Index(s.list, b.signature)
	}
	return a.weight() > b.weight()
}

// firstError remembers why a reader stopped before its end.
type firstError struct {
	io.Reader
	err error
}

func (r *firstError) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.err == nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}
