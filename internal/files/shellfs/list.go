package shellfs

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

// In a description, slashes stand around the name, which can hold all else.
const (
	gnuFormat = `'%f %s %Y %n/'`
	bsdFormat = `'%Xp %z %m %N/'`
)

// Stat implements [filesys.Backend].
func (b *Backend) Stat(ctx context.Context, name string) (filesys.Info, error) {
	infos, err := b.describe(ctx, name, `facts '%f %s %Y ./-/' '%Xp %z %m ./-/' -L "$p"`)
	if err == nil && len(infos) != 1 {
		err = errGarbled
	}
	if err != nil {
		return filesys.Info{}, err
	}
	return infos[0], nil
}

// List implements [filesys.Backend].
func (b *Backend) List(ctx context.Context, dir string) ([]filesys.Info, error) {
	// An entry that goes away while it is being listed is no failure.
	return b.describe(ctx, dir, `folder
		[ -r "$p" ] && cd "$p" 2>/dev/null || fail 'Permission denied'
		if [ $flag = -c ]; then format=`+gnuFormat+`; else format=`+bsdFormat+`; fi
		{ why=$(find . ! -name . -prune -exec stat $flag "$format" {} + 2>&1 >&4); } 4>&1 && exit
		case $why in *'No such file or directory') exit 0 ;; esac
		fail "$why"`)
}

func (b *Backend) describe(ctx context.Context, name, script string) ([]filesys.Info, error) {
	_, output, stop := b.stream(ctx, b.command(name, program(script)), false)
	defer stop()
	return parseInfos(output)
}

// parseInfos reads descriptions, up to as many as a listing may hold.
func parseInfos(r io.Reader) ([]filesys.Info, error) {
	const maxDescription = 1024
	scanner := bufio.NewScanner(r)
	scanner.Buffer(nil, 16*maxDescription)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		_, name, _ := bytes.Cut(data, []byte("./"))
		if _, rest, ended := bytes.Cut(name, []byte("/\n")); ended {
			end := len(data) - len(rest)
			return end, data[:end-len("/\n")], nil
		}
		if atEOF && len(data) > 0 {
			return 0, nil, errGarbled
		}
		return 0, nil, nil
	})
	var infos []filesys.Info
	for scanner.Scan() {
		if len(infos) == filesys.MaxEntries {
			return nil, filesys.ErrTooMany
		}
		fields := strings.SplitN(scanner.Text(), " ", 4)
		if len(fields) < 4 || len(scanner.Bytes()) > maxDescription {
			return nil, errGarbled
		}
		mode, badMode := strconv.ParseUint(fields[0], 16, 32)
		size, badSize := strconv.ParseUint(fields[1], 10, 63)
		seconds, badTime := strconv.ParseInt(fields[2], 10, 64)
		if errors.Join(badMode, badSize, badTime) != nil {
			return nil, errGarbled
		}
		infos = append(infos, filesys.Info{
			Name: strings.TrimPrefix(fields[3], "./"), Size: int64(size),
			Mode: filesys.FromUnix(uint32(mode)), ModTime: time.Unix(seconds, 0),
		})
	}
	return infos, scanner.Err()
}
