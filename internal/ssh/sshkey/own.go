package sshkey

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/localfile"
)

const (
	maxServerFile = 1 << 20
	protocol1Key  = "ssh_host_key" // a leftover that no server of today shows
)

var (
	hostKeyLine = regexp.MustCompile(`(?im)^[ \t]*HostKey[ \t=]+"?([^"\r\n]*[^"\s])`)
	hostKeyName = regexp.MustCompile(`^(ssh_host_\w+_key|dropbear_\w+_host_key)$`)
	typeInName  = regexp.MustCompile(`^(?:ssh_host|dropbear)_(rsa|ecdsa|ed25519|dsa|dss)_(?:host_)?key$`)
)

// ServerFolders returns where an SSH server on this computer keeps its keys.
func ServerFolders() []string {
	if runtime.GOOS == "windows" {
		return []string{filepath.Join(os.Getenv("ProgramData"), "ssh")}
	}
	return []string{"/etc/ssh", "/etc/dropbear", "/usr/local/etc", "/usr/local/etc/ssh", "/opt/homebrew/etc/ssh"}
}

// FindHostKey returns the file that holds key, or "": the .pub file of a host key that
// lies in one of the folders, or that an sshd_config there names. It reads no private
// key, and fails if there is one that could be key and whose .pub file does not tell.
func FindHostKey(key ssh.PublicKey, folders []string) (string, error) {
	key = Bare(key)
	var doubt error
	for _, folder := range folders {
		privates, err := hostKeyFiles(folder)
		doubt = cmp.Or(doubt, err)
		for _, private := range privates {
			text, err := localfile.ReadText(private+".pub", maxServerFile)
			switch own := Public(string(text)); {
			case own != nil && Same(Bare(own), key):
				return private + ".pub", nil
			case own != nil || namedForAnotherType(private, key):
			case err != nil && !errors.Is(err, fs.ErrNotExist):
				doubt = cmp.Or(doubt, err)
			case mayExist(private):
				doubt = cmp.Or(doubt, fmt.Errorf("there is no public key in %s.pub", private))
			}
		}
	}
	return "", doubt
}

func namedForAnotherType(path string, key ssh.PublicKey) bool {
	named := typeInName.FindStringSubmatch(filepath.Base(path))
	return named != nil && !slices.Contains(strings.Split(key.Type(), "-"), named[1])
}

func mayExist(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// hostKeyFiles returns the paths that a server's private keys have, or would have.
func hostKeyFiles(folder string) (files []string, _ error) {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		name, isPublic := strings.CutSuffix(entry.Name(), ".pub")
		if hostKeyName.MatchString(name) || isPublic && strings.Contains(name, "host") && name != protocol1Key {
			files = append(files, filepath.Join(folder, name))
		}
	}
	configs, _ := filepath.Glob(filepath.Join(folder, "sshd_config.d", "*.conf")) // the pattern is sound
	for _, config := range append(configs, filepath.Join(folder, "sshd_config")) {
		text, _ := localfile.ReadText(config, maxServerFile) // many systems let only root read it
		for _, line := range hostKeyLine.FindAllSubmatch(text, -1) {
			files = append(files, strings.TrimSuffix(string(line[1]), ".pub"))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(files))), nil
}
