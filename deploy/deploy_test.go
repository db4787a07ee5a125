// Package deploy checks the deployment files without a container engine: that
// they parse, run unprivileged, agree with each other, and give the bridge
// settings that it accepts.
package deploy

import (
	"errors"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"rea/internal/bridge"
)

const sampleSecret = "0123456789abcdef0123456789abcdef"

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func defaultPort() string {
	settings := bridge.Settings()
	return settings[slices.IndexFunc(settings, func(s bridge.Setting) bool { return s.Name == "PORT" })].Default
}

// checkSettings loads an environment as the bridge would, and returns the address of its Redis.
func checkSettings(t *testing.T, env map[string]string) (redis *url.URL) {
	t.Helper()
	unread := maps.Clone(env)
	_, err := bridge.Load(func(s bridge.Setting) string {
		delete(unread, bridge.EnvPrefix+s.Name)
		return env[bridge.EnvPrefix+s.Name]
	}, nil)
	if err != nil || len(unread) > 0 {
		t.Fatalf("settings: %v; unknown: %v", err, unread)
	}
	redis, _ = url.Parse(env[bridge.EnvPrefix+"REDIS_URL"])
	return redis
}

func TestDockerfile(t *testing.T) {
	final := map[string]string{} // the last stage's instructions
	for line := range strings.Lines(read(t, "Dockerfile")) {
		instruction, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		words := strings.Fields(rest)
		switch instruction {
		case "", "#":
		case "FROM":
			clear(final)
			if tag, ok := strings.CutPrefix(words[0], "golang:"); ok && !strings.Contains(read(t, "../go.mod"), "\ngo "+strings.TrimSuffix(tag, "-alpine")+".") {
				t.Errorf("%s is not the Go of go.mod", words[0])
			}
		case "COPY":
			for _, source := range words[:len(words)-1] {
				if _, err := os.Stat(filepath.Join("..", source)); err != nil && !strings.HasPrefix(rest, "--from=") {
					t.Error(err)
				}
			}
		case "RUN", "WORKDIR", "USER", "ENV", "EXPOSE", "HEALTHCHECK", "ENTRYPOINT", "CMD":
			final[instruction] = rest
		default:
			t.Errorf("unknown instruction: %s", line)
		}
	}
	if !regexp.MustCompile(`^[1-9]\d*:[1-9]\d*$`).MatchString(final["USER"]) {
		t.Errorf("USER %q is not a numeric user other than root", final["USER"])
	}
	if final["EXPOSE"] != defaultPort() || final["CMD"] != `["bridge"]` || !strings.HasSuffix(final["ENTRYPOINT"], `"rea"]`) {
		t.Errorf("the image does not run the bridge on its port: %v", final)
	}
}

func TestCompose(t *testing.T) {
	var file struct {
		Services map[string]struct {
			Build       struct{ Context, Dockerfile string }
			Environment map[string]string
			User        string
			Ports       []string
			ReadOnly    bool     `yaml:"read_only"`
			DependsOn   []string `yaml:"depends_on"`
		}
	}
	text := regexp.MustCompile(`\$\{\w+:\?[^}]*\}`).ReplaceAllString(read(t, "compose.yaml"), sampleSecret)
	text = regexp.MustCompile(`\$\{\w+:-([^}]*)\}`).ReplaceAllString(text, "$1")
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		t.Fatal(err)
	}
	replica := file.Services["bridge"]
	read(t, filepath.Join(replica.Build.Context, replica.Build.Dockerfile))
	needed := []string{checkSettings(t, replica.Environment).Hostname()}
	for name, service := range file.Services {
		needed = append(needed, service.DependsOn...)
		if !service.ReadOnly || name != "bridge" && (service.User == "" || service.User[0] == '0') {
			t.Errorf("%s is writable, or runs as root", name)
		}
		if slices.ContainsFunc(service.Ports, func(port string) bool { return !strings.HasPrefix(port, "127.0.0.1:") }) {
			t.Errorf("%s is published beyond loopback without TLS", name)
		}
	}
	for _, name := range needed {
		if _, ok := file.Services[name]; !ok {
			t.Errorf("there is no service %q", name)
		}
	}
	if !strings.Contains(read(t, "nginx.conf"), "server bridge:"+defaultPort()+" ") {
		t.Error("the balancer does not lead to the bridge's port")
	}
}

type named struct{ Name string }

type container struct {
	Env   []struct{ Name, Value string }
	Ports []struct {
		Name string
		Port int `yaml:"containerPort"`
	}
	Mounts   []named `yaml:"volumeMounts"`
	Security struct {
		Escalates *bool `yaml:"allowPrivilegeEscalation"`
		ReadOnly  bool  `yaml:"readOnlyRootFilesystem"`
	} `yaml:"securityContext"`
}

type pod struct {
	Metadata struct{ Labels struct{ App string } }
	Spec     struct {
		ServiceLinks *bool `yaml:"enableServiceLinks"`
		Security     struct {
			NonRoot bool `yaml:"runAsNonRoot"`
		} `yaml:"securityContext"`
		Containers []container
		Volumes    []named
	}
}

type manifest struct {
	Kind     string
	Metadata named
	Spec     struct {
		Selector struct {
			App    string
			Labels struct{ App string } `yaml:"matchLabels"`
		}
		Template pod
		Ports    []struct {
			Port   int
			Target string `yaml:"targetPort"`
		}
	}
}

func TestKubernetes(t *testing.T) {
	pods, services := map[string]pod{}, map[string]bool{}
	for documents := yaml.NewDecoder(strings.NewReader(read(t, "kubernetes.yaml"))); ; {
		var m manifest
		if err := documents.Decode(&m); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		switch m.Kind {
		case "Deployment":
			pods[m.Spec.Selector.Labels.App] = m.Spec.Template
			checkPod(t, m.Spec.Selector.Labels.App, m.Spec.Template)
		case "Service":
			behind := pods[m.Spec.Selector.App].Spec.Containers
			if len(behind) == 0 || behind[0].Ports[0].Name != m.Spec.Ports[0].Target {
				t.Errorf("the Service %s leads to no port", m.Metadata.Name)
			}
			services[m.Metadata.Name+":"+strconv.Itoa(m.Spec.Ports[0].Port)] = true
		}
	}
	replica := pods["rea-bridge"].Spec
	env := map[string]string{}
	for _, variable := range replica.Containers[0].Env {
		if env[variable.Name] = variable.Value; variable.Value == "" {
			env[variable.Name] = sampleSecret
		}
	}
	if redis := checkSettings(t, env); !services[redis.Host] || strconv.Itoa(replica.Containers[0].Ports[0].Port) != defaultPort() {
		t.Errorf("no Service is %s, or the bridge's port is wrong", redis.Host)
	}
	if replica.ServiceLinks == nil || *replica.ServiceLinks {
		t.Error("service links would overwrite REA_BRIDGE_PORT")
	}
}

func checkPod(t *testing.T, selected string, p pod) {
	if p.Metadata.Labels.App != selected || !p.Spec.Security.NonRoot {
		t.Errorf("%s: the selector misses its pods, or they may run as root", selected)
	}
	for _, c := range p.Spec.Containers {
		if c.Security.Escalates == nil || *c.Security.Escalates || !c.Security.ReadOnly {
			t.Errorf("%s may gain privileges or write its image", selected)
		}
		for _, mount := range c.Mounts {
			if !slices.Contains(p.Spec.Volumes, mount) {
				t.Errorf("%s mounts %s, which is no volume", selected, mount.Name)
			}
		}
	}
}
