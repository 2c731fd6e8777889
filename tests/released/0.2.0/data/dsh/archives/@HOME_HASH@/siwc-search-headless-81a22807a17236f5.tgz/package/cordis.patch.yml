- id: web
  config:
    searchProvider: chatgpt-subscription
    fetchProvider: http
