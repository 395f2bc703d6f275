// Command release builds Sprocket's archives, and a file of their checksums. Run it from
// the repository: go run ./release -version 1.0.0
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	version = flag.String("version", "dev", "what the archives are named for, and what the binary says it is")
	out     = flag.String("out", "dist", "folder for the archives")
	targets = flag.String("targets", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64", "systems to build for")
)

func main() {
	flag.Parse()
	if err := release(); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func release() error {
	if !regexp.MustCompile(`^[\w.+-]+$`).MatchString(*version) {
		return errors.New("a version may have only letters, digits and _ . + -")
	}
	if err := os.MkdirAll(*out, 0o755); err != nil {
		return err
	}
	var sums []byte
	for target := range strings.SplitSeq(*targets, ",") {
		system, processor, _ := strings.Cut(target, "/")
		name, archive, err := pack(system, processor)
		if err == nil {
			err = os.WriteFile(filepath.Join(*out, name), archive, 0o644)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(*out, name))
	}
	return os.WriteFile(filepath.Join(*out, "SHA256SUMS"), sums, 0o644)
}

// pack returns an archive with one folder, which holds the binary, the manual and the examples that need nothing else.
func pack(system, processor string) (name string, archive []byte, err error) {
	scratch, err := os.MkdirTemp("", "sprocket-release")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(scratch)
	name = fmt.Sprintf("sprocket_%s_%s_%s", *version, system, processor)
	folder := filepath.Join(scratch, name)
	for _, part := range []string{"docs", "examples/app", "examples/pipeline"} {
		if err := os.CopyFS(filepath.Join(folder, part), os.DirFS(part)); err != nil {
			return "", nil, fmt.Errorf("run this from the top of the repository: %w", err)
		}
	}
	readme, err := os.ReadFile("README.md")
	build := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w -X main.version="+*version, "-o", folder+string(filepath.Separator), "./cmd/sprocket")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor), os.Stderr
	if err = errors.Join(err, os.WriteFile(filepath.Join(folder, "README.md"), readme, 0o644), build.Run()); err != nil {
		return "", nil, err
	}
	var packed bytes.Buffer
	if system == "windows" {
		files := zip.NewWriter(&packed)
		err = errors.Join(files.AddFS(os.DirFS(scratch)), files.Close())
		return name + ".zip", packed.Bytes(), err
	}
	zipped := gzip.NewWriter(&packed)
	files := tar.NewWriter(zipped)
	err = errors.Join(files.AddFS(os.DirFS(scratch)), files.Close(), zipped.Close())
	return name + ".tar.gz", packed.Bytes(), err
}
