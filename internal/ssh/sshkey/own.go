package sshkey

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/localfile"
)

const maxServerFile = 1 << 20

var hostKeyLine = regexp.MustCompile(`(?im)^[ \t]*HostKey[ \t=]+"?([^"\r\n]*[^"\s])`)

// ServerFolders returns where an SSH server on this computer keeps its keys.
func ServerFolders() []string {
	if runtime.GOOS == "windows" {
		return []string{filepath.Join(os.Getenv("ProgramData"), "ssh")}
	}
	return []string{"/etc/ssh", "/etc/dropbear", "/usr/local/etc", "/usr/local/etc/ssh", "/opt/homebrew/etc/ssh"}
}

// FindHostKey returns the file that holds key, or "": a host key's .pub file in one
// of the folders, or beside a HostKey that an sshd_config there names. It fails if a
// folder or such a file cannot be read.
func FindHostKey(key ssh.PublicKey, folders []string) (string, error) {
	for _, folder := range folders {
		files, err := publicHostKeys(folder)
		if err != nil {
			return "", err
		}
		for _, file := range files {
			text, err := localfile.ReadText(file, maxServerFile)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return "", err
			}
			if own := Public(string(text)); own != nil && Same(Bare(own), Bare(key)) {
				return file, nil
			}
		}
	}
	return "", nil
}

func publicHostKeys(folder string) (files []string, _ error) {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if name := entry.Name(); strings.Contains(name, "host") && strings.HasSuffix(name, ".pub") {
			files = append(files, filepath.Join(folder, name))
		}
	}
	configs, _ := filepath.Glob(filepath.Join(folder, "sshd_config.d", "*.conf")) // the pattern is sound
	for _, config := range append(configs, filepath.Join(folder, "sshd_config")) {
		text, _ := localfile.ReadText(config, maxServerFile) // many systems let only root read it
		for _, line := range hostKeyLine.FindAllSubmatch(text, -1) {
			files = append(files, strings.TrimSuffix(string(line[1]), ".pub")+".pub")
		}
	}
	return files, nil
}
