//go:build !linux

package worker

import (
	"io"
	"os"
)

func quick(file *os.File) io.ReadWriter { return file }
