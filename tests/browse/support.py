"""The browser's server for a project, read as a user's web browser would."""

import io
from contextlib import contextmanager

import lxml.html
import requests
import soundfile

from pipeline.browse.server import serving
from tests.support import columns, speech, tone, wait_for

MARKUP = "<img src=x onerror=\"document.title='run'\"> & <b>bold</b>"
TIMED = speech() | columns("speaker", "split", start="float", end="float")
RADIO = """file,text,start,end,speaker,split
a.wav,Good morning,0,2.5,ama,train
a.wav,قطار الصباح,2.5,4,ama,train
a.wav,Café au lait in the MORNING,4,8,kofi,train
a.wav,ɛkwan (1+1),8,8.5,kofi2,test
a.wav,too late,9,99,kofi2,test
gone.wav,lost,0,1,kofi2,test
"""


def add_radio(project):
    return project.add({"m.csv": RADIO, "a.wav": tone(10)}, columns=TIMED)


class Visitor:
    def __init__(self, address):
        self.address, self._session = address, requests.Session()
        self._session.trust_env = False

    def get(self, path, headers=None, **parameters):
        return self._session.get(self.address + path, params=parameters, headers=headers, timeout=60)

    def page(self, path="/datasets/set", status=200, **parameters):
        """Once it waits for nothing more."""

        def finished():
            answer = self.get(path, **parameters)
            assert answer.status_code == status, answer.text
            return "data-waiting" not in answer.text and answer.text

        return lxml.html.fromstring(wait_for(finished))

    def texts(self, path="/datasets/set", **parameters):
        return words_of(self.page(path, **parameters), "text")

    def players(self, path="/datasets/set", **parameters):
        return self.page(path, **parameters).xpath("//audio/@src")

    def hear(self, path):
        answer = self.get(path)
        assert answer.status_code == 200, answer.text
        return samples_of(answer.content)


@contextmanager
def visiting(settings):
    with serving(settings, 0) as address:
        yield Visitor(address)


def samples_of(content):
    return soundfile.read(io.BytesIO(content), dtype="int16")[0]


def words(element):
    return " ".join(element.text_content().split())


def words_of(page, class_name):
    return [words(element) for element in page.find_class(class_name)]
