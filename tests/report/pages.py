"""Reading a report page back."""

from html.parser import HTMLParser

MARKUP = '"><img/src=x>&amp;{{7*7}}'


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text.strip())

    @property
    def fetched(self):
        return [tag for tag, given in self.tags if "src" in given or not given.get("href", "#").startswith("#")]
