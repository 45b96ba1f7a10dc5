// Package install tests the manifests and the client commands as an operator uses them.
package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	typed "github.com/mcdns/mcdns/pkg/generated/clientset/versioned/typed/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/test/fleet"
)

const (
	patience = 90 * time.Second
	poll     = 50 * time.Millisecond
	system   = fleet.SystemNamespace
	webName  = "web.shop.prod.svc.example.com"
)

// The member europe serves shop/web. A test that installs mcdns has a host of its own.
var (
	rig    *fleet.Fleet
	europe *fleet.Cluster
)

func TestMain(m *testing.M) {
	os.Exit(fleet.RunTests(m.Run, fleet.Options{Members: []string{"europe"}}, func(ctx context.Context, f *fleet.Fleet) error {
		rig, europe = f, f.Members[0]
		_, err := europe.StartControllers("serviceaccount-token")
		return errors.Join(err, europe.CreateNamespace(ctx, "shop"), europe.SetTopology(ctx, "eu", "eu-a"), europe.SetService(ctx, "shop", "web", true, "192.0.2.1"))
	}))
}

// site is one test's host.
type site struct {
	*testing.T
	ctx  context.Context
	host *fleet.Cluster
	api  typed.MulticlusterdnsV1alpha1Interface
	*fleet.Installation
	uninstalled bool
}

func newSite(t *testing.T) *site {
	host, err := rig.StartCluster(t.Context(), fmt.Sprint("host", rig.Port()), rig.EtcdURL)
	require.NoError(t, err)
	s := &site{T: t, ctx: t.Context(), host: host, api: typed.NewForConfigOrDie(host.Config(fleet.Admin))}
	t.Cleanup(func() {
		if host.Kill(); !s.uninstalled && !t.Skipped() {
			assert.NoError(t, host.CheckNothingForbidden())
		}
	})
	require.NoError(t, host.CreateNamespace(t.Context(), "shop"))
	return s
}

func (s *site) must(err error) {
	s.Helper()
	fleet.Require(s, err)
}

func (s *site) eventually(check func(*assert.CollectT)) {
	s.Helper()
	require.EventuallyWithT(s, check, patience, poll)
}

func (s *site) install(base string, components ...string) {
	s.Helper()
	manifests, err := rig.Kustomize(s.ctx, base, components...)
	s.must(err)
	s.Installation, err = s.host.Install(s.ctx, manifests)
	s.must(err)
}

// keep ends a pod with the test.
func (s *site) keep(pod *fleet.Server, err error) *fleet.Server {
	s.Helper()
	s.must(err)
	s.Cleanup(func() {
		if pod.Kill(); s.Failed() {
			s.Log(pod.LogTail())
		}
	})
	return pod
}

func (s *site) kubectl(args ...string) string {
	s.Helper()
	out, err := s.host.Kubectl(s.ctx, args...)
	s.must(err)
	return out
}

func (s *site) command(args ...string) *exec.Cmd {
	return rig.Command(s.ctx, []*fleet.Cluster{s.host, europe, rig.Host}, args...)
}

// mcdns checks the exit status, and returns all output.
func (s *site) mcdns(status int, args ...string) string {
	s.Helper()
	command := s.command(args...)
	out, _ := command.CombinedOutput()
	require.Equal(s, status, command.ProcessState.ExitCode(), "%v: %s", args, out)
	return string(out)
}

// publishWeb joins europe, and applies the README's Domain and record.
func (s *site) publishWeb() {
	s.Helper()
	s.mcdns(0, "join", "europe", "--member-context=europe")
	s.kubectl("apply", "-f", rig.Artifact("examples/domain.yaml"), "-f", rig.Artifact("examples/servicednsrecord.yaml"))
	s.kubectl("wait", "--for=condition=Ready", "-n", "shop", "servicednsrecord/web")
}

func (s *site) startPowerDNS() (*fleet.PowerDNS, []string) {
	p, err := rig.StartPowerDNS(s.ctx, fmt.Sprint("pdns", rig.Port()), "example.com")
	s.must(err)
	s.Cleanup(p.Kill)
	return p, []string{"--provider=pdns", "--txt-owner-id=test", "--pdns-server=" + p.APIURL, "--pdns-api-key=" + p.APIKey}
}

func (s *site) metrics(t require.TestingT, pod *fleet.Server) string {
	body, err := kubernetes.NewForConfigOrDie(pod.Config(fleet.Admin)).Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(s.ctx)
	require.NoError(t, err)
	return string(body)
}

func (s *site) awaitMetrics(pod *fleet.Server, lines ...string) {
	s.Helper()
	s.eventually(func(t *assert.CollectT) {
		ours := regexp.MustCompile(`(?m)^mcdns_.*`).FindAllString(s.metrics(t, pod), -1)
		assert.Subset(t, ours, lines)
	})
}

// keepListing shows check each answer to a LIST of DNSEndpoints, with no retry, until stop.
func (s *site) keepListing(group string, check func([]v1alpha1.DNSEndpoint, error) bool) (stop func()) {
	ctx, cancel := context.WithTimeout(s.ctx, 10*patience)
	var listing sync.WaitGroup
	listing.Go(func() {
		for ctx.Err() == nil {
			var list v1alpha1.DNSEndpointList
			body, err := s.api.RESTClient().Get().AbsPath("/apis", group, "v1alpha1/dnsendpoints").MaxRetries(0).DoRaw(s.ctx)
			if err != nil {
				err = fmt.Errorf("%w: %s", err, body)
			} else {
				err = json.Unmarshal(body, &list)
			}
			if !check(list.Items, err) {
				return
			}
			<-time.After(10 * time.Millisecond)
		}
	})
	stop = func() { cancel(); listing.Wait() }
	s.Cleanup(stop)
	return stop
}
