package testserver

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"strings"
)

// SFTP is OpenSSH's server, which lets the current user in with a key. It shows this machine's files.
type SFTP struct {
	*Daemon
	Host, Port, User string
	// KeyFile is the user's private key. KnownHosts is a file that has the server's Ed25519 key.
	KeyFile, KnownHosts string
	// HostKeys has the server's public keys by type: ed25519 and rsa.
	HostKeys map[string]string
}

// StartSFTP returns once the server listens.
func StartSFTP() (*SFTP, error) {
	sshd, err := Program("sshd")
	if err != nil {
		return nil, err
	}
	current, err := user.Current()
	if err != nil {
		return nil, err
	}
	s := &SFTP{Daemon: NewDaemon(), Host: loopback, User: current.Username}
	s.Port, s.KeyFile = s.Daemon.Port(), s.Path("user")
	s.HostKeys = map[string]string{"ed25519": s.newKey("ed25519", "ed25519"), "rsa": s.newKey("rsa", "rsa")}
	s.newKey("user", "ed25519")
	s.KnownHosts = s.Write("known_hosts", fmt.Sprintf("[%s]:%s %s\n", s.Host, s.Port, s.HostKeys["ed25519"]))
	if os.Geteuid() == 0 {
		s.Check(os.MkdirAll("/run/sshd", 0o755)) // As root, sshd needs it, and leaves that to the service manager.
	}
	config := s.Write("sshd_config", strings.Join([]string{
		"ListenAddress " + net.JoinHostPort(s.Host, s.Port), "PidFile none", "MaxStartups 100", "LogLevel ERROR",
		"HostKey " + s.Path("ed25519"), "HostKey " + s.Path("rsa"), "AuthorizedKeysFile " + s.Path("user.pub"),
		"StrictModes no", "AuthenticationMethods publickey", "DisableForwarding yes",
		"Subsystem sftp internal-sftp", "ForceCommand internal-sftp",
	}, "\n"))
	return s, s.Start([]string{sshd, "-D", "-e", "-f", config}, nil, s.Port)
}

// newKey returns the public half.
func (s *SFTP) newKey(name, keyType string) string {
	s.Check(exec.Command("ssh-keygen", "-q", "-t", keyType, "-N", "", "-C", "", "-f", s.Path(name)).Run())
	public, err := os.ReadFile(s.Path(name + ".pub"))
	s.Check(err)
	return strings.TrimSpace(string(public))
}

// Client is OpenSSH's sftp, with commands to run.
func (s *SFTP) Client(ctx context.Context, commands string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "sftp", "-q", "-b", "-", "-F", "none", "-P", s.Port, "-i", s.KeyFile,
		"-o", "IdentityAgent=none", "-o", "UserKnownHostsFile="+s.KnownHosts, "-o", "UpdateHostKeys=no",
		s.User+"@"+s.Host)
	cmd.Stdin = strings.NewReader(commands)
	return cmd
}

// FTP is vsftpd, which shows this machine's files to one login.
type FTP struct {
	*Daemon
	Host, Port, User, Password string
	// CAFile has its certificate. It offers TLS, and does not insist on it.
	CAFile string
}

// StartFTP takes further lines of vsftpd.conf, which outrank the usual ones.
func StartFTP(settings ...string) (*FTP, error) {
	vsftpd, err := Program("vsftpd")
	if err != nil {
		return nil, err
	}
	// Only the anonymous login works without an account of the system. It can have a password all the same.
	s := &FTP{Daemon: NewDaemon(), Host: loopback, User: "ftp", Password: rand.Text()}
	s.Port = s.Daemon.Port()
	certificate, key := s.writeCertificate()
	s.CAFile = certificate
	config := s.Write("vsftpd.conf", strings.Join(append([]string{
		"listen=YES", "listen_address=" + s.Host, "listen_port=" + s.Port, "run_as_launching_user=YES",
		"anonymous_enable=YES", "anon_root=" + s.Dir, "anon_world_readable_only=NO", "delay_failed_login=0",
		"secure_email_list_enable=YES", "email_password_file=" + s.Write("passwords", s.Password+"\n"),
		"write_enable=YES", "anon_upload_enable=YES", "anon_mkdir_write_enable=YES", "anon_other_write_enable=YES",
		"ssl_enable=YES", "allow_anon_ssl=YES", "ssl_ciphers=HIGH", "max_per_ip=0",
		"rsa_cert_file=" + s.CAFile, "rsa_private_key_file=" + key,
	}, settings...), "\n")+"\n")
	return s, s.Start([]string{vsftpd, config}, nil, s.Port)
}
