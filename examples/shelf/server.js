import { readdirSync } from 'node:fs';
import express from 'express';
import sqlite from 'node-sqlite3-wasm';

const db = new sqlite.Database('shelf.db');
db.exec('CREATE TABLE IF NOT EXISTS books (title TEXT NOT NULL)');
if (!db.get('SELECT 1 FROM books')) db.run("INSERT INTO books VALUES ('Middlemarch'), ('Frankenstein')");

const app = express();
app.use(express.urlencoded());
app.get('/health', (_request, response) => response.send('ok'));

// Each file in features/ is given the app and the database, and gives a function that draws its part of the page.
const parts = [];
for (const name of readdirSync('features').sort()) parts.push((await import(`./features/${name}`)).default(app, db));

app.get('/', (request, response) =>
  response.send(`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Shelf</title>
<body style="font: 18px/1.6 system-ui; max-width: 32rem; margin: 2rem auto; padding: 0 1rem">
<h1>Shelf</h1>${parts.map((draw) => draw(request)).join('\n')}`),
);
app.listen(process.env.PORT ?? 3000, '127.0.0.1');
