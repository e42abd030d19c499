package scan

import (
	"path/filepath"
	"syscall"
)

// smallFileBytes is more than nearly any file that people write.
const smallFileBytes = 128 << 10

// readSmallFile reads a file of a folder into a buffer with four system calls,
// where an fs.FS takes eleven. It returns false for no folder, for a file that
// fills the buffer and on any error, all of which are left to the fs.FS.
func readSmallFile(folder, name string, buffer []byte) (data []byte, isWhole bool) {
	if folder == "" {
		return nil, false
	}
	file, err := syscall.Open(filepath.Join(folder, name), syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, false
	}
	defer func() { _ = syscall.Close(file) }()
	for size := 0; size < len(buffer); {
		count, err := syscall.Read(file, buffer[size:])
		if err != nil || count == 0 {
			return buffer[:size], err == nil
		}
		size += count
	}
	return nil, false
}
