package sandboxtest

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
)

// Way is how an answer is spoiled. A write takes effect only under CutBody and Stall.
type Way string

// The ways. The four refusals are worded as GitHub words its own, whatever the service.
const (
	Status403 Way = "403"
	Status404 Way = "404"
	Status422 Way = "422"
	Status500 Way = "500"
	HTML      Way = "html"  // a page, with status 200
	EmptyList Way = "empty" // a listing with no items and a count of 0; [] for anything else
	CutBody   Way = "cut"   // half of the body, and then the connection ends
	Stall     Way = "stall" // half of the body, and then nothing
)

// Ways is every Way.
var Ways = []Way{Status403, Status404, Status422, Status500, HTML, EmptyList, CutBody, Stall}

// takesEffect reports whether the service carries a request out. The empty Way is a true answer.
func (way Way) takesEffect() bool { return way == "" || way == CutBody || way == Stall }

func (way Way) answer(w http.ResponseWriter, r *http.Request, service http.Handler) {
	switch way {
	case Status403, Status404, Status422, Status500:
		status, _ := strconv.Atoi(string(way))
		const refusal = `{"message":%q,"documentation_url":"https://docs.github.com/rest"}`
		send(w, status, "application/json", fmt.Sprintf(refusal, http.StatusText(status)))
	case HTML:
		send(w, http.StatusOK, "text/html", "<!DOCTYPE html><html><body>Back soon.</body></html>")
	case EmptyList:
		send(w, http.StatusOK, "application/json", emptyListing(r, service))
	case CutBody, Stall:
		sendHalf(w, r, service)
		if way == Stall {
			_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice the client leaving
			<-r.Context().Done()
		}
		panic(http.ErrAbortHandler) // net/http's way to drop a connection
	default:
		service.ServeHTTP(w, r)
	}
}

func send(w http.ResponseWriter, status int, contentType, body string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("ETag", `"spoiled"`)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // the client may have gone
}

func trueAnswer(r *http.Request, service http.Handler) *httptest.ResponseRecorder {
	r.Header.Del("If-None-Match") // a 304 has no body to spoil
	answer := httptest.NewRecorder()
	service.ServeHTTP(answer, r)
	return answer
}

// emptyListing keeps the object in which GitHub and registries wrap some lists.
func emptyListing(r *http.Request, service http.Handler) string {
	if r.Method != http.MethodGet {
		return "[]"
	}
	wrapper, _ := Decode(trueAnswer(r, service).Body.Bytes()).Value.(Object)
	if wrapper["total_count"] == nil && wrapper["tags"] == nil {
		return "[]"
	}
	for name, value := range wrapper {
		switch value.(type) {
		case []any:
			wrapper[name] = []any{}
		case float64:
			wrapper[name] = 0
		}
	}
	data, _ := json.Marshal(wrapper) // it was decoded from JSON
	return string(data)
}

// sendHalf sends nothing of an answer that has no body, as its headers would be the whole.
func sendHalf(w http.ResponseWriter, r *http.Request, service http.Handler) {
	answer := trueAnswer(r, service)
	body := answer.Body.Bytes()
	if len(body) == 0 || r.Method == http.MethodHead {
		return
	}
	maps.Copy(w.Header(), answer.Header())
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(answer.Code)
	_, _ = w.Write(body[:len(body)/2]) // the client may have gone
	_ = http.NewResponseController(w).Flush()
}
