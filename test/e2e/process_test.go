package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/test/fleet"
)

func TestABadStartIsOneClearLine(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	garbage := filepath.Join(dir, "garbage")
	require.NoError(t, os.WriteFile(garbage, []byte("clusters: [\n"), 0o600))
	host, err := rig.WriteKubeconfig(uniqueName(t), fleet.MCDNS, rig.Host.Endpoint)
	require.NoError(t, err)
	silent := rig.Host.Endpoint
	silent.Port = rig.Port()
	silentHost, err := rig.WriteKubeconfig(uniqueName(t), fleet.MCDNS, silent)
	require.NoError(t, err)

	for arg, complaint := range map[string]string{
		"--no-such-flag":                                     "unknown flag: --no-such-flag",
		"--store=paper":                                      `--store "paper"`,
		"--store=etcd":                                       "needs --etcd-servers",
		"--member-lost-after=1s":                             "at least --member-stale-after",
		"--advertise-address=127.0.0.1:1":                    "without a port",
		"--resolver=localhost":                               "HOST:PORT",
		"--system-namespace=No":                              "--system-namespace",
		"--zone-name=example.com":                            "--federation-name and --zone-name",
		"--tls-cert-file=" + garbage:                         "--tls-private-key-file",
		"--kubeconfig=" + garbage:                            "--kubeconfig " + garbage + ": it is not a valid kubeconfig",
		"--kubeconfig=" + silentHost:                         "check --kubeconfig",
		"--member-kubeconfig=" + dir + "/absent":             "no such file",
		"--data-dir=" + garbage:                              "--data-dir",
		"--data-dir=" + newScene(t).startServer(nil).DataDir: "another mcdns is using",
		"--secure-port=" + strconv.Itoa(aggregated.Port):     "--secure-port",
	} {
		out, err := exec.CommandContext(t.Context(), rig.Binary, "serve", "--kubeconfig="+host, "--data-dir="+dir+"/data",
			"--bind-address=127.0.0.1", "--secure-port="+strconv.Itoa(rig.Port()), arg).CombinedOutput()
		require.Error(t, err, arg)
		assert.Contains(t, string(out), complaint)
		assert.Equal(t, 1, strings.Count(string(out), "\n"), string(out))
	}
}

func TestAcknowledgedWritesSurviveAKill(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.serve(c1, "web", "192.0.2.1")
	server := s.startServer(fleet.Endpoints(c1))
	s.createRecord("web", spec{})
	before := s.awaitAddresses("web", "192.0.2.1")

	acknowledged := make(chan string, 4000)
	var writers sync.WaitGroup
	for writer := range 4 {
		writers.Go(func() {
			for i := range 1000 {
				record := &v1alpha1.ServiceDNSRecord{ObjectMeta: s.meta(fmt.Sprintf("r%d-%d", writer, i)), Spec: spec{DomainRef: "fed"}}
				if _, err := s.records().Create(s.ctx, record, metav1.CreateOptions{}); err != nil {
					return
				}
				acknowledged <- record.Name
			}
		})
	}
	s.eventually(func(t *assert.CollectT) { assert.Greater(t, len(acknowledged), 50) })
	server.Kill()
	writers.Wait()
	close(acknowledged)

	s.restart(server)
	after := s.awaitAddresses("web", "192.0.2.1")
	for name := range acknowledged {
		_, err := s.records().Get(s.ctx, name, metav1.GetOptions{})
		s.must(err)
	}
	assert.Equal(t, before.UID, after.UID)
	assert.GreaterOrEqual(t, after.Generation, before.Generation)
	order, err := resourceversion.CompareResourceVersion(before.ResourceVersion, after.ResourceVersion)
	s.must(err)
	assert.Negative(t, order)
}

func TestReadsWaitForEveryMember(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.serve(c1, "web", "192.0.2.1")
	silent := c2.Endpoint
	silent.Name, silent.Port = "arn:aws:eks:eu-west-2:1:cluster/Silent", rig.Port()
	s.startServer([]fleet.Endpoint{c1.Endpoint, silent}, "--member-lost-after=15s")
	s.createRecord("web", spec{})

	err := s.api.RESTClient().Get().Resource("dnsendpoints").MaxRetries(0).Do(s.ctx).Error()
	require.True(t, apierrors.IsTooManyRequests(err), err)
	require.ErrorContains(t, err, "arn-aws-eks-eu-west-2-1-cluster-silent-")

	record := s.awaitReasons("web", "Serving", "Unreachable", "Serving")
	assert.Equal(t, metav1.ConditionFalse, condition(record.Status.Conditions, "Fresh").Status)
	member, err := s.api.MemberClusters().Get(s.ctx, record.Status.DNS[0].Cluster, metav1.GetOptions{})
	s.must(err)
	assert.Equal(t, silent.Name, member.Annotations[v1alpha1.ContextAnnotation])
	assert.Contains(t, condition(member.Status.Conditions, "Fresh").Message, "connections are refused")
}

func TestTheInitialDomainIsOnlyCreated(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	first := s.startServer(nil)
	s.must(first.Terminate(s.ctx))
	s.startServer(nil, "--data-dir="+first.DataDir, "--zone-name=example.org")
	domain, err := s.api.Domains(fleet.SystemNamespace).Get(s.ctx, "fed", metav1.GetOptions{})
	s.must(err)
	assert.Equal(t, "example.com", domain.Domain)
}
