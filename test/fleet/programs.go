package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// ErrMissingProgram is wrapped by the error for a program that is not installed.
var ErrMissingProgram = errors.New("make test, make run or make test-interop installs it")

// CacheDir is where the scripts in hack install programs.
func CacheDir() string {
	if dir := os.Getenv("MCDNS_CACHE"); dir != "" {
		return dir
	}
	if dir := os.Getenv("XDG_CACHE_HOME"); dir != "" {
		return filepath.Join(dir, "mcdns")
	}
	return filepath.Join(os.Getenv("HOME"), ".cache", "mcdns")
}

// Program finds a program in KUBEBUILDER_ASSETS, the cache, or on PATH.
func Program(name string) (string, error) {
	candidates := []string{filepath.Join(CacheDir(), "bin", name), name}
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		candidates = append([]string{filepath.Join(assets, name)}, candidates...)
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s was not found: %w", name, ErrMissingProgram)
}

// output runs a command to its end. Its error holds what the command complained of.
func output(command *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		return string(stdout), fmt.Errorf("%s: %w: %s", filepath.Base(command.Path), err, strings.TrimSpace(stderr.String()))
	}
	return string(stdout), nil
}

func goCommand(ctx context.Context, args ...string) (string, error) {
	out, err := output(exec.CommandContext(ctx, "go", args...))
	return strings.TrimSpace(out), err
}

// buildMCDNS builds the server, with the race detector if this program has it.
func buildMCDNS(ctx context.Context, dir string) (string, error) {
	path := filepath.Join(dir, "mcdns")
	_, err := goCommand(ctx, "build", fmt.Sprintf("-race=%t", hasRaceDetector()), "-o", path, "github.com/mcdns/mcdns/cmd/mcdns")
	return path, err
}
