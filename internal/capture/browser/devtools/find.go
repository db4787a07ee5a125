package devtools

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// BrowserVariable names the browser to start, in place of the one that is found.
const BrowserVariable = "REA_BROWSER"

// InstallRemedy says how to get a browser.
const InstallRemedy = "Install Chromium (Debian: apt install chromium; macOS: brew install --cask google-chrome; Windows: winget install Google.Chrome), or set " +
	BrowserVariable + " to the executable of Chromium, Chrome, Edge or Brave."

// Find returns the browser to start: the one given, the one in the environment, or an installed one.
func Find(given string) (string, error) {
	if given == "" {
		given = os.Getenv(BrowserVariable)
	}
	if given != "" {
		path, err := exec.LookPath(given)
		if err != nil {
			return "", Failf(NotInstalled, InstallRemedy, "the browser cannot be run: %.300v", err)
		}
		return path, nil
	}
	for _, name := range candidates() {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", Failf(NotInstalled, InstallRemedy, "no Chromium, Chrome, Edge or Brave is installed")
}

func candidates() []string {
	names := []string{"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge", "brave-browser"}
	switch runtime.GOOS {
	case "darwin":
		for _, app := range []string{"Chromium", "Google Chrome", "Microsoft Edge", "Brave Browser"} {
			names = append(names, "/Applications/"+app+".app/Contents/MacOS/"+app)
		}
	case "windows":
		for _, variable := range []string{"LOCALAPPDATA", "ProgramFiles", "ProgramFiles(x86)"} {
			for _, app := range []string{`Google\Chrome\Application\chrome.exe`, `Chromium\Application\chrome.exe`, `Microsoft\Edge\Application\msedge.exe`} {
				if root := os.Getenv(variable); root != "" {
					names = append(names, filepath.Join(root, app))
				}
			}
		}
	}
	return names
}
