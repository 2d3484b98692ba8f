parallel: 3
services:
  web:
    start: node server.js
    ready: /health
    reset: rm -rf shelf.db shelf.db.lock
    pages: [/]
