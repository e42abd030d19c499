package source

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/files/input"
)

// maxFiles bounds the files of one archive or folder.
const maxFiles = 20_000

// ErrTooLarge is behind every refusal for size.
var ErrTooLarge = errors.New("is too large")

// File is a member of an archive or a folder.
type File struct {
	Name string // with slashes
	Open func() (io.ReadCloser, error)
}

// Is reports whether the file has an extension, in any case.
func (f File) Is(extension string) bool { return strings.EqualFold(path.Ext(f.Name), extension) }

// Allowance is how many more bytes may be read. Counting what is really
// unpacked, not what a header claims, is what stops a zip bomb.
type Allowance struct{ left, total int64 }

// NewAllowance allows so many bytes.
func NewAllowance(total int64) *Allowance { return &Allowance{total, total} }

// Read returns a file's bytes, and takes them off the allowance.
func (a *Allowance) Read(f File) ([]byte, error) {
	reader, err := f.Open()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	defer func() { _ = reader.Close() }()
	data, err := io.ReadAll(io.LimitReader(reader, a.left+1))
	if a.left -= int64(len(data)); a.left < 0 {
		return nil, fmt.Errorf("%s: %w: the limit is %d MiB in all", f.Name, ErrTooLarge, a.total>>20)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	return data, nil
}

// IsZip goes by content.
func IsZip(data []byte) bool { return bytes.HasPrefix(data, []byte("PK")) }

// Unzip lists an archive's files, in name order, under the archive's own name.
func Unzip(name string, data []byte) ([]File, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, input.At(name, 0, "is a damaged or truncated zip; fetch it again")
	}
	if len(archive.File) > maxFiles {
		return nil, fmt.Errorf("%s: %w: the limit is %d files", name, ErrTooLarge, maxFiles)
	}
	var files []File
	for _, member := range archive.File {
		inner := strings.ReplaceAll(member.Name, `\`, "/")
		if !member.FileInfo().IsDir() && !isHidden(path.Base(inner)) {
			files = append(files, File{name + "/" + inner, member.Open})
		}
	}
	slices.SortStableFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return files, nil
}

// isHidden covers the "._name.json" companions that macOS adds.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

// OpenZips returns the files with each zip replaced by its members.
func OpenZips(root string, files []File, budget *Allowance) ([]File, error) {
	const maxZipDepth = 2
	for range maxZipDepth {
		var opened []File
		for _, f := range files {
			if !f.Is(".zip") {
				opened = append(opened, f)
				continue
			}
			data, err := budget.Read(f)
			if err != nil {
				return nil, err
			}
			members, err := Unzip(f.Name, data)
			if err != nil {
				return nil, err
			}
			if opened = append(opened, members...); len(opened) > maxFiles {
				return nil, fmt.Errorf("%s: %w: the limit is %d files", root, ErrTooLarge, maxFiles)
			}
		}
		files = opened
	}
	if i := slices.IndexFunc(files, func(f File) bool { return f.Is(".zip") }); i >= 0 {
		return nil, input.At(files[i].Name, 0, "lies too deep in other zips; unpack them first")
	}
	return files, nil
}
