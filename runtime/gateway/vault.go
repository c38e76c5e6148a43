package gateway

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/seal"
)

const (
	// defaultKeyFile is in the data folder.
	defaultKeyFile = "credentials.key"
	shortKey       = 26
)

// openVault returns the sealer of owners' credentials. Its key is kept apart from the store,
// so that a copy of the database gives none of them away.
func (g *gateway) openVault() (*seal.Sealer, error) {
	file := g.KeyFile
	if file == "" {
		file = filepath.Join(g.DataDir, defaultKeyFile)
		if err := createKey(file); err != nil {
			return nil, err
		}
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("the key for owners' credentials: %w", err)
	}
	secret := strings.TrimSpace(string(text))
	if len(secret) < shortKey {
		return nil, fmt.Errorf("the key in %s must have at least %d random characters", file, shortKey)
	}
	key := sha256.Sum256([]byte(secret))
	return seal.New(key[:])
}

// createKey leaves a key that is there alone, and never leaves half of one.
func createKey(file string) error {
	if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(file), ".key-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.WriteString(rand.Text() + rand.Text())
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), file); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// countUnopened counts the grants with credentials that the key does not open, which are left empty.
func countUnopened(issued policy.Issued) (count int) {
	for _, grant := range issued.Grants {
		for _, own := range grant.Spec.Credentials {
			if len(own.Headers)+len(own.Env) == 0 {
				count++
				break
			}
		}
	}
	return count
}
