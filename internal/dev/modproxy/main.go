// Command modproxy writes one version of the module into a folder that GOPROXY
// can name, so that CI can install the programs as they would be published.
//
//	modproxy SOURCE-DIR MODULE VERSION PROXY-DIR
package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 5 {
		log.Fatal("usage: modproxy SOURCE-DIR MODULE VERSION PROXY-DIR")
	}
	if err := publish(os.Args[1], module.Version{Path: os.Args[2], Version: os.Args[3]}, os.Args[4]); err != nil {
		log.Fatal("modproxy: ", err)
	}
}

func publish(source string, release module.Version, proxy string) error {
	var archive bytes.Buffer
	if err := zip.CreateFromDir(&archive, release, source); err != nil {
		return err
	}
	goMod, err := os.ReadFile(filepath.Join(source, "go.mod"))
	if err != nil {
		return err
	}
	escaped, err := module.EscapePath(release.Path)
	if err != nil {
		return err
	}
	dir := filepath.Join(proxy, escaped, "@v")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	write := func(name string, content []byte) error { return os.WriteFile(filepath.Join(dir, name), content, 0o644) }
	return errors.Join(
		write("list", []byte(release.Version+"\n")),
		write(release.Version+".info", fmt.Appendf(nil, `{"Version":%q}`, release.Version)),
		write(release.Version+".mod", goMod),
		write(release.Version+".zip", archive.Bytes()),
	)
}
