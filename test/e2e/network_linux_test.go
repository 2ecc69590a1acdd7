//go:build slow

package e2e

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/miekg/dns"
	"github.com/vishvananda/netlink"

	"muster.dev/muster/internal/local/image/imagetest"
)

const (
	ownHostVariable = "MUSTER_TEST_ON_OWN_HOST"
	storeAddress    = "198.51.100.7"
	linkLocal       = "169.254.7.7"
)

// inEveryNetwork is what testdata/network.yaml prints, with or without a way out.
var inEveryNetwork = []string{
	`^Deployment api: 2/2 ready$`,
	`^StatefulSet db: 2/2 ready$`,
	`\] api:80 is \[api-\S+ api-\S+\]$`,
	`\] 10\.96\.\d+\.\d+:80 is \[api-\S+ api-\S+\]$`,
	`\] sticky:80 is \[api-\S+\]$`,
	`\] alias:80 is \[api-\S+ api-\S+\]$`,
	`\] bounced: tcp echo:700$`,
	`\] bounced: udp echo:700$`,
	`\] bounced: tcp db-1.db:7$`,
	`\] closed: api:8080$`,
	`\] closed: api:81$`,
	`\] closed: empty:80$`,
	`\] by its variables: yes$`,
	`\] by its name: system:serviceaccount:default:reader$`,
	`\] secrets: no$`,
	`\] with a token for others: .*Unauthorized`,
	`\] closed: 127.0.0.1:8080$`,
	`\] closed: 10.244.0.1:8080$`,
	`\] closed: 10.96.0.1:8080$`,
	`\] closed: loopback.example.test:8080$`,
	`\] closed: 169.254.7.7:8080$`,
	`\] closed: 198.51.100.7:9$`,
	`\] closed: missing.example.test:8080$`,
	`^Job check: Complete .*, 1/1 succeeded, 0 failed`,
}

var byNetwork = map[string][]string{
	"isolated": {
		`\] closed: 198.51.100.7:8080$`,
		`\] closed: store.example.test:8080$`,
		`Service bucket.*no way out of the cluster\n +Pass --network=outbound`,
	},
	"outbound": {
		`\] open: 198.51.100.7:8080$`,
		`\] open: store.example.test:8080$`,
		`\] open: listed:8080$`,
		`\] open: bucket:8080$`,
		`\] bounced: tcp store.example.test:7$`,
		`\] bounced: udp store.example.test:7$`,
		`\] \[a note\]$`,
		`\] the download ended with: .*connection reset by peer$`,
	},
}

// The test runs itself again in a network namespace with no way out, which stands for the host and all beyond.
func TestPodsReachServicesTheAPIAndTheOutside(t *testing.T) {
	t.Parallel()
	needIsolation(t)
	if os.Getenv(ownHostVariable) == "" {
		rerunOnOwnHost(t)
		return
	}
	furnishOwnHost(t)
	for _, c := range []struct{ user, programs, network string }{
		{user: rootUser, programs: "images", network: "outbound"},
		{user: ordinaryUser, programs: "host", network: "outbound"},
		{user: ordinaryUser, programs: "images", network: "isolated"},
	} {
		t.Run(c.user+","+c.programs+","+c.network, func(t *testing.T) {
			d := newDesk(t, c.user)
			manifest := must(os.ReadFile("testdata/network.yaml"))(t)
			check(t, os.WriteFile(filepath.Join(d.home, "network.yaml"), manifest, 0o644))
			args := []string{"run", "network.yaml", "--timeout=2m", "--network=" + c.network}
			if c.programs == "images" {
				args = append(args, d.toolsImage()...)
			}
			check(t, matchAll(d.muster(args...), slices.Concat(inEveryNetwork, byNetwork[c.network])))
		})
	}
}

// toolsImage returns the flags for an image with a shell. The test's own programs are too large to unpack.
func (d *desk) toolsImage() []string {
	layer := imagetest.Layer(d.t, imagetest.Programs(d.t, "sh", "cat"))
	image := imagetest.Image(d.t, v1.Config{Env: []string{"PATH=/bin:/tools"}}, layer)
	tag := must(name.NewTag("example.test/tools:1"))(d.t)
	check(d.t, tarball.WriteToFile(filepath.Join(d.home, "tools.tar"), tag, image))
	return []string{"--images", "--load-image=tools.tar", "--mount=" + d.bin + ":/tools:ro"}
}

func rerunOnOwnHost(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), must(os.Executable())(t), "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), ownHostVariable+"=true")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	check(t, err)
	check(t, matchAll(string(output), []string{"--- PASS: " + t.Name() + "/"}))
}

// furnishOwnHost starts servers that last as long as this process.
func furnishOwnHost(t *testing.T) {
	if addresses := must(net.InterfaceAddrs())(t); len(addresses) > 0 {
		t.Fatalf("this is no fresh network namespace, since it has the addresses %v", addresses)
	}
	loopback := must(netlink.LinkByName("lo"))(t)
	check(t, netlink.LinkSetUp(loopback))
	for _, address := range []string{storeAddress, linkLocal} {
		check(t, netlink.AddrAdd(loopback, must(netlink.ParseAddr(address+"/32"))(t)))
	}
	check(t, syscall.Mount("", "/", "", syscall.MS_PRIVATE|syscall.MS_REC, ""))
	for file, content := range map[string]string{
		"resolv.conf": "nameserver 127.0.0.53\n",
		"hosts":       "127.0.0.1 localhost\n" + storeAddress + " listed\n",
	} {
		own := filepath.Join(t.TempDir(), file)
		check(t, os.WriteFile(own, []byte(content), 0o644))
		check(t, syscall.Mount(own, "/etc/"+file, "", syscall.MS_BIND, ""))
	}
	names := must(net.ListenPacket("udp", "127.0.0.53:53"))(t)
	go func() { _ = dns.ActivateAndServe(nil, names, dns.HandlerFunc(answerOutsideNames)) }()
	web := must(net.Listen("tcp", ":8080"))(t)
	go func() { _ = http.Serve(web, http.NotFoundHandler()) }()
	go breakOff(must(net.Listen("tcp", storeAddress+":8"))(t))
	go echo(storeAddress + ":7")
	// What is closed to pods must be open to the host, or the test would show nothing.
	for _, address := range []string{storeAddress + ":7", "127.0.0.1:8080", linkLocal + ":8080"} {
		check(t, eventually(context.Background(), func() error {
			conn, err := net.Dial("tcp", address)
			if err != nil {
				return err
			}
			return conn.Close()
		}))
	}
}

// breakOff resets each connection once its client has spoken.
func breakOff(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		exitOn(err)
		_, _ = conn.Read(make([]byte, 1))
		_ = conn.(*net.TCPConn).SetLinger(0)
		_ = conn.Close()
	}
}

func answerOutsideNames(w dns.ResponseWriter, query *dns.Msg) {
	reply := new(dns.Msg).SetRcode(query, dns.RcodeNameError)
	reply.RecursionAvailable = true
	for _, text := range []string{
		"store.example.test. A " + storeAddress,
		`store.example.test. TXT "a note"`,
		"loopback.example.test. A 127.0.0.1",
	} {
		record, _ := dns.NewRR(text)
		if question := query.Question[0]; record.Header().Name == question.Name {
			reply.Rcode = dns.RcodeSuccess
			if record.Header().Rrtype == question.Qtype {
				reply.Answer = append(reply.Answer, record)
			}
		}
	}
	_ = w.WriteMsg(reply)
}
