//go:build dist

// Package dist tests the ways of building mcdns for others.
package dist

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = "../.."

func run(t *testing.T, dir, script string) string {
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Dir = dir
	out, err := command.CombinedOutput()
	require.NoError(t, err, "%s: %s", script, out)
	return string(out)
}

// There may be no Docker engine, so the build stage's steps are taken by hand.
func TestTheDockerfilesBuildStage(t *testing.T) {
	dockerfile, err := os.ReadFile(root + "/Dockerfile")
	require.NoError(t, err)
	stage, script := t.TempDir(), "TARGETOS=linux TARGETARCH="+runtime.GOARCH+" VERSION=v9.9.9"
	source, err := filepath.Abs(root)
	require.NoError(t, err)
	for line := range strings.Lines(strings.Split(string(dockerfile), "FROM ")[1]) {
		switch words := strings.Fields(line); {
		case strings.HasPrefix(line, "COPY "):
			script += fmt.Sprintf("\n(cd %q; cp -R %s %q)", source, strings.Join(words[1:len(words)-1], " "), filepath.Join(stage, words[len(words)-1]))
		case strings.HasPrefix(line, "RUN "):
			script += "\n" + strings.TrimPrefix(line, "RUN ")
		}
	}
	run(t, stage, script)
	binary, err := elf.Open(stage + "/out/mcdns")
	require.NoError(t, err)
	assert.Nil(t, binary.Section(".interp"), "it is static")
	require.NoError(t, binary.Close())
	if runtime.GOOS == "linux" {
		assert.Contains(t, run(t, stage, "out/mcdns version"), "mcdns v9.9.9")
	}
}

func TestAnArchiveRunsAnywhere(t *testing.T) {
	dir := t.TempDir()
	run(t, root, fmt.Sprintf("make dist VERSION=v9.9.9 DIST=%q PLATFORMS=%s/%s", dir, runtime.GOOS, runtime.GOARCH))
	assert.Contains(t, run(t, dir, "shasum -a 256 -c SHA256SUMS; tar xzf *.tar.gz; ./mcdns version"), "mcdns v9.9.9")
	assert.Contains(t, run(t, dir, "./kubectl-mcdns join --help"), "kubectl mcdns join NAME")
	assert.Contains(t, run(t, dir, "./kubectl_complete-mcdns expl"), "explain")
	run(t, dir, "./mcdns completion bash | bash -n")
}

func TestAnInstalledBinaryRunsAnywhere(t *testing.T) {
	dir := t.TempDir()
	run(t, root, fmt.Sprintf("make install BINDIR=%q", dir))
	assert.Regexp(t, `^mcdns \S+ go1`, run(t, dir, "./kubectl-mcdns version"))
}
