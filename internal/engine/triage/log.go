package triage

import (
	"cmp"
	"errors"
	"io"
	"slices"
)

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
