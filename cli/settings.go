package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sethvargo/go-envconfig"
)

// settings is what the environment sets. docs/running.md describes each.
type settings struct {
	NATSURL    string        `env:"DRAY_NATS_URL"`
	NATSListen string        `env:"DRAY_NATS_LISTEN, default=127.0.0.1:4222"`
	NATSToken  string        `env:"DRAY_NATS_TOKEN"`
	DataDir    string        `env:"DRAY_DATA_DIR"`
	Groups     []string      `env:"DRAY_GROUPS, default=default"`
	Channels   *int          `env:"DRAY_CHANNELS, noinit"`
	Lease      time.Duration `env:"DRAY_LEASE"`
	Defaults   string        `env:"DRAY_DEFAULTS"`
	KeyFile    string        `env:"DRAY_KEY_FILE"`
}

const shortestLease = time.Second

func loadSettings(ctx context.Context) (settings, error) {
	var s settings
	if err := envconfig.ProcessWith(ctx, &envconfig.Config{Target: &s, Lookuper: nonEmptyEnv{}}); err != nil {
		return s, fmt.Errorf("a DRAY_ variable in the environment is not valid: %w", err)
	}
	if s.Lease != 0 && s.Lease < shortestLease {
		return s, fmt.Errorf("DRAY_LEASE must be %s or more", shortestLease)
	}
	return s, nil
}

// nonEmptyEnv takes an empty variable for an unset one, as compose files expect.
type nonEmptyEnv struct{}

func (nonEmptyEnv) Lookup(key string) (string, bool) { return os.Getenv(key), os.Getenv(key) != "" }

// dataPath is a place in the data folder.
func (s settings) dataPath(parts ...string) (string, error) {
	root := s.DataDir
	if root == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("set DRAY_DATA_DIR to a folder for Dray's state: %w", err)
		}
		root = filepath.Join(home, ".local", "state", "dray")
	}
	return filepath.Join(append([]string{root}, parts...)...), nil
}

// makeDataDir creates a folder in the data folder that only its owner can read.
func (s settings) makeDataDir(parts ...string) (string, error) {
	dir, err := s.dataPath(parts...)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("set DRAY_DATA_DIR to a folder that you can write to: %w", err)
	}
	return dir, nil
}
