package hub

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/nightbump/nightbump/internal/lists"
)

type hook struct {
	ID     int64    `json:"id"`
	Active bool     `json:"active"`
	Events []string `json:"events"`
	Config struct {
		URL         string `json:"url"`
		ContentType string `json:"content_type"`
		Secret      string `json:"secret,omitempty"`
	} `json:"config"`
}

// webhookClient neither follows a redirect nor uses a proxy, so it stays on loopback.
var webhookClient = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	Timeout:       10 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func isLoopback(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return ip.IsLoopback() || u.Hostname() == "localhost"
}

func (k *hook) render() object {
	shown := k.Config
	if shown.Secret != "" {
		shown.Secret = "********"
	}
	return object{"id": k.ID, "type": "Repository", "name": "web", "active": k.Active, "events": k.Events, "config": shown}
}

func (h *Hub) listHooks(c *call) (any, error) {
	return lists.Map(page(c, h.hooks), (*hook).render), nil
}

func (h *Hub) createHook(c *call) (any, error) {
	k := &hook{Active: true, Events: []string{"push"}}
	k.Config.ContentType = "form"
	if err := c.decode(k); err != nil {
		return nil, err
	}
	if !isLoopback(k.Config.URL) {
		return nil, invalid("Hook", "The sandbox delivers only to loopback URLs.")
	}
	k.ID = h.nextID()
	h.hooks = append(h.hooks, k)
	h.deliver(k, "ping", c.user, object{"hook_id": k.ID, "hook": k.render()})
	return c.created(k.render())
}

// AddHook has every event delivered to a loopback URL, as JSON signed with secret.
func (h *Hub) AddHook(address, secret string) {
	k := &hook{Active: isLoopback(address), Events: []string{"*"}}
	k.Config.URL, k.Config.ContentType, k.Config.Secret = address, "json", secret
	h.locked(func() { k.ID, h.hooks = h.nextID(), append(h.hooks, k) })
}

func (h *Hub) deleteHook(c *call) (any, error) {
	at := slices.IndexFunc(h.hooks, func(k *hook) bool { return k.ID == c.number("id") })
	if at < 0 {
		return nil, errNotFound
	}
	h.hooks = slices.Delete(h.hooks, at, at+1)
	return c.noContent()
}

// announce sends an event to the hooks that want it.
func (h *Hub) announce(event string, sender *user, payload func(view) object) {
	for _, k := range h.hooks {
		if k.Active && (slices.Contains(k.Events, event) || slices.Contains(k.Events, "*")) {
			h.deliver(k, event, sender, payload(view{h, h.URL}))
		}
	}
}

// deliver tries once, and keeps no order among deliveries.
func (h *Hub) deliver(k *hook, event string, sender *user, payload object) {
	v := view{h, h.URL}
	body, err := json.Marshal(with(payload, object{"repository": v.renderOnce("repository", v.repository), "sender": v.account(sender)}))
	if err != nil {
		return
	}
	contentType := "application/json"
	if k.Config.ContentType != "json" {
		contentType, body = "application/x-www-form-urlencoded", []byte(url.Values{"payload": {string(body)}}.Encode())
	}
	request, err := http.NewRequestWithContext(h.closing, http.MethodPost, k.Config.URL, bytes.NewReader(body))
	if err != nil {
		return
	}
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("User-Agent", "GitHub-Hookshot/sandbox")
	request.Header.Set("X-GitHub-Event", event)
	request.Header.Set("X-GitHub-Delivery", rand.Text())
	request.Header.Set("X-GitHub-Hook-ID", strconv.FormatInt(k.ID, 10))
	if k.Config.Secret != "" {
		request.Header.Set("X-Hub-Signature-256", "sha256="+sign([]byte(k.Config.Secret), body))
	}
	h.spawn(func() {
		if response, err := webhookClient.Do(request); err == nil {
			_ = response.Body.Close()
		}
	})
}

func sign(key, message []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write(message)
	return hex.EncodeToString(mac.Sum(nil))
}
