components:
  - name: money
    task: Format cents as dollars.
    interface: format(cents) in src/money.js gives a text such as $12.50
    files: [src/money.js]
    validation: node --test test/money.test.js
  - name: catalog
    depends_on: [money]
    task: Keep the prices of tea (300) and cake (450).
    interface: price(item) gives cents, and label(item) the item with its price, in src/catalog.js
    files: [src/catalog.js]
    validation: node --test test/catalog.test.js
  - name: cart
    depends_on: [money]
    task: Add prices up.
    interface: total(cents[]) in src/cart.js gives the formatted sum
    files: [src/cart.js]
    validation: node --test test/cart.test.js
  - name: receipt
    depends_on: [catalog, cart]
    task: Print a receipt.
    files: [src/receipt.js]
    validation: node --test test/receipt.test.js
integration:
  validation: npm test
