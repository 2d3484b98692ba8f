const asText = (title) => title.replace(/[&<>]/g, (letter) => `&#${letter.charCodeAt(0)};`);

export default (_app, db) => (request) => {
  const books = db.all('SELECT title FROM books WHERE title LIKE ?', `%${request.query.q ?? ''}%`);
  return `<ul>${books.map(({ title }) => `<li>${asText(title)}</li>`).join('')}</ul>`;
};
