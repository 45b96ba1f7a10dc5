package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcdns/mcdns/test/fleet"
)

// Each archive is the --data-dir of a server with the member c1 and a provider,
// killed after artifacts/examples was applied and edited.
// A new format version adds one; none is replaced.
func TestEveryFormatVersionOpens(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob("testdata/data-dir-format-*.tar.gz")
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		s := newScene(t)
		s.namespace = "shop"
		dir := t.TempDir()
		s.must(exec.CommandContext(s.ctx, "tar", "-xzf", archive, "-C", dir).Run())
		// The addresses can come only from the checkpoint.
		silent := c1.Endpoint
		silent.Port = rig.Port()
		s.startServer([]fleet.Endpoint{silent}, "--data-dir="+dir, shortStale)

		s.awaitTargets("service-web", "web.shop.prod.svc.example.com", "192.0.2.1")
		s.awaitTargets("ingress-storefront", "store.example.com", "192.0.2.2")
		s.awaitTargets("status-page", "status.example.com", "status.example.net")
		record, err := s.records().Get(s.ctx, "web", metav1.GetOptions{})
		s.must(err)
		assert.Equal(t, spec{DomainRef: "prod", DNSPrefix: "www", RecordTTL: 60}, record.Spec)
		assert.NotEmpty(t, record.ManagedFields)
	}
}
