package testkit

import (
	"fmt"
	"testing"
	"time"
)

// patience bounds every wait. It is sized for a heavily loaded machine.
const patience = 2 * time.Minute

// Eventually calls check until it returns nil. After two minutes it fails the
// test with the last error.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	if err := poll(check); err != nil {
		t.Fatal(err)
	}
}

func poll(check func() error) error {
	deadline := time.Now().Add(patience)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 400*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("still failing after %s: %w", patience, err)
		}
		time.Sleep(pause)
	}
}
