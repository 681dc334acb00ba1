"""The HTTP service behind `rewardq serve`. Its modules need the `http` extra; its interface is docs/http.md."""
