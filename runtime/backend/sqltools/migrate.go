package sqltools

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

// migrationError is a fault in one script.
type migrationError struct {
	index   int
	message string
}

func (e *migrationError) field() string { return fmt.Sprintf("spec.sql.migrations[%d]", e.index) }

func (e *migrationError) Error() string { return e.field() + ": " + e.message }

// migrate runs the scripts that have not run.
func migrate(ctx context.Context, db engine, scripts []string) error {
	if err := db.ping(ctx); err != nil {
		return err
	}
	for position, script := range scripts {
		// White space is left out, so that re-indenting a manifest is no change.
		sum := sha256.Sum256([]byte(strings.Join(strings.Fields(script), " ")))
		digest := hex.EncodeToString(sum[:])

		recorded, err := db.migrateOnce(ctx, position, digest, script)
		switch refused, ok := errors.AsType[refusal](err); {
		case ok:
			return &migrationError{position, refused.Error()}
		case err != nil:
			return err
		case recorded != digest:
			return &migrationError{position, "it has changed since it ran; restore it, and add the change as a new script at the end"}
		}
	}
	return nil
}
