package connector

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// LoadTargets reads a [Connector]'s Targets from dir, which has a file NAME.yaml
// of [intake.Settings] for each. A folder with none is an error.
func LoadTargets(ctx context.Context, desk intake.Desk, dir string) (map[string]targethost.Config, error) {
	const next = "Put a file NAME.yaml there for each target"
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, intake.ErrBadSettings.Errorf("the targets cannot be read: %w", err).Next(next)
	}
	targets := map[string]targethost.Config{}
	for _, file := range files {
		extension := filepath.Ext(file.Name())
		name := strings.TrimSuffix(file.Name(), extension)
		if strings.HasPrefix(file.Name(), ".") ||
			!strings.EqualFold(extension, ".yaml") && !strings.EqualFold(extension, ".yml") {
			continue // an editor's file, or a key
		}
		if _, twice := targets[name]; twice {
			return nil, intake.ErrBadSettings.Errorf("%s has two files for the target %s", dir, name).Next("Remove one")
		}
		settings, err := intake.LoadSettings(filepath.Join(dir, file.Name()))
		if err != nil {
			return nil, err
		}
		answer, err := desk.Answer(ctx, "target", settings)
		if err != nil {
			return nil, fault.From(err).About(file.Name())
		}
		targets[name] = answer.Link
	}
	if len(targets) == 0 {
		return nil, intake.ErrBadSettings.Errorf("%s holds no target", dir).Next(next)
	}
	return targets, nil
}
