package fleet

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// Installation is mcdns as its manifests have it. With no kubelet and no kube-proxy,
// pods are processes, and the Service is a relay on loopback.
type Installation struct {
	Host *Cluster
	// Port is the Service's.
	Port int
	// Manifests are as applied.
	Manifests Manifests
	service   *relay
}

const loopbackService = `{apiVersion: v1, kind: Service, metadata: {name: mcdns, namespace: ` + SystemNamespace + `},
  spec: {type: ExternalName, externalName: localhost}}
`

// Install applies manifests to a host, and starts no pod.
func (c *Cluster) Install(ctx context.Context, manifests Manifests) (*Installation, error) {
	i := &Installation{Host: c, Port: c.fleet.Port(), Manifests: maps.Clone(manifests)}
	i.service = &relay{port: i.Port, links: map[net.Conn]*atomic.Bool{}}
	i.Manifests["Service/mcdns"] = loopbackService
	if apiService, registered := manifests[APIServiceManifest]; registered {
		i.Manifests[APIServiceManifest] = strings.Replace(apiService, "port: 443", fmt.Sprint("port: ", i.Port), 1)
	}
	return i, c.Apply(ctx, i.Manifests.String())
}

// StartPod runs the Deployment's container, with more flags, and waits for its readiness.
func (i *Installation) StartPod(ctx context.Context, args ...string) (*Server, error) {
	f := i.Host.fleet
	pod, err := i.Host.Pod(ctx, "mcdns")
	if err != nil {
		return nil, err
	}
	s := &Server{Endpoint: Endpoint{fleet: f, Port: f.Port()}}
	s.Name = fmt.Sprint("pod", s.Port)
	if s.Process, err = f.Start(s.Name, f.Binary, slices.Concat(pod.Args, []string{
		"--kubeconfig=" + pod.Kubeconfig, "--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", s.Port), "--resolver=" + Loopback(f.Port()),
	}, args)...); err != nil {
		return nil, err
	}
	return s, s.Await(ctx, func(ctx context.Context) error {
		s.tls = rest.TLSClientConfig{ServerName: serviceName + "." + SystemNamespace + ".svc", CAData: f.CA.CertPEM}
		if secret, err := i.Host.Client.CoreV1().Secrets(SystemNamespace).Get(ctx, "mcdns-tls", metav1.GetOptions{}); err == nil {
			s.tls.CAData = secret.Data["ca.crt"]
		}
		return s.checkReady(ctx)
	})
}

// Route sends the Service's new connections to a pod.
func (i *Installation) Route(pod *Server) error {
	i.service.target.Store(&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: pod.Port})
	return i.service.open(false)
}

// Start starts a pod behind the Service, and waits until reads work through the host.
func (i *Installation) Start(ctx context.Context, args ...string) (*Server, error) {
	pod, err := i.StartPod(ctx, args...)
	if err == nil {
		err = i.Route(pod)
	}
	if err == nil {
		err = i.Host.awaitAPI(ctx)
	}
	return pod, err
}

// Command is mcdns as Admin, with a context for each of these clusters. The first is current.
func (f *Fleet) Command(ctx context.Context, clusters []*Cluster, args ...string) *exec.Cmd {
	var files []string
	for _, c := range clusters {
		files = append(files, c.AdminKubeconfig)
	}
	command := exec.CommandContext(ctx, f.Binary, args...)
	command.Dir, command.Env = f.Dir, append(os.Environ(), "KUBECONFIG="+strings.Join(files, string(filepath.ListSeparator)))
	return command
}

// Join runs mcdns join for a member.
func (i *Installation) Join(ctx context.Context, member *Cluster, name string) error {
	tokens, err := member.StartControllers("serviceaccount-token")
	if err != nil {
		return err
	}
	defer tokens.Kill()
	_, err = output(member.fleet.Command(ctx, []*Cluster{i.Host, member}, "join", name, "--member-context="+member.Name, "--timeout=2m"))
	return err
}
