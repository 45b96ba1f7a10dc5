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

// Each archive is the --data-dir of a server with the member c1, killed after
// artifacts/examples was applied. A new format version adds one; none is replaced.
func TestEveryFormatVersionOpens(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob("testdata/data-dir-format-*.tar.gz")
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		s := newSceneIn(t, "shop")
		dir := t.TempDir()
		s.must(exec.CommandContext(s.ctx, "tar", "-xzf", archive, "-C", dir).Run())
		s.serve(c1, "web", "192.0.2.1")
		s.must(c1.SetIngress(s.ctx, fleet.Ingress{Namespace: "shop", Name: "web", Hosts: []string{"store.example.com"}, Addresses: []string{"192.0.2.2"}}))
		s.startServer(fleet.Endpoints(c1), "--data-dir="+dir)

		s.awaitTargets("service-web", "web.shop.prod.svc.example.com", "192.0.2.1")
		s.awaitTargets("ingress-storefront", "store.example.com", "192.0.2.2")
		s.awaitTargets("status-page", "status.example.com", "status.example.net")
		record, err := s.records().Get(s.ctx, "web", metav1.GetOptions{})
		s.must(err)
		assert.Equal(t, spec{DomainRef: "prod", DNSPrefix: "www", RecordTTL: 60}, record.Spec)
		assert.NotEmpty(t, record.ManagedFields)
	}
}
