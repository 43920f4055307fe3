// The device of the Arduino example, for an Uno or any board like it.
//
// LED 1 is the one on the board. Buttons 1 and 2 connect pins 2 and 3 to ground.
// Each line it receives gets one line back:
//
//   LED1=true, LED1=false   the same line
//   button1?, button2?      true while it is pressed, or else false
//   button3?                error: There is no button3
//   noise                   ok, and the reply after that is garbled, as by a bad cable

const int buttonPins[] = {2, 3};

char line[32];
size_t length = 0;
bool garbleNext = false;

void reply(const char* text, const char* more = "") {
  if (garbleNext) {
    garbleNext = false;
    Serial.println("#?%");
    return;
  }
  Serial.print(text);
  Serial.println(more);
}

bool lineIs(const char* text) { return strcmp(line, text) == 0; }

void answer() {
  if (lineIs("LED1=true") || lineIs("LED1=false")) {
    digitalWrite(LED_BUILTIN, lineIs("LED1=true") ? HIGH : LOW);
    reply(line);
  } else if (lineIs("button1?") || lineIs("button2?")) {
    reply(digitalRead(buttonPins[lineIs("button1?") ? 0 : 1]) == LOW ? "true" : "false");
  } else if (lineIs("noise")) {
    reply("ok");
    garbleNext = true;
  } else {
    line[strcspn(line, "?=")] = '\0';
    reply("error: There is no ", line);
  }
}

void setup() {
  pinMode(LED_BUILTIN, OUTPUT);
  for (int pin : buttonPins) pinMode(pin, INPUT_PULLUP);
  Serial.begin(115200);
  Serial.println("READY");
}

void loop() {
  const int next = Serial.read();
  if (next == '\n') {
    line[length] = '\0';
    length = 0;
    answer();
  } else if (next >= 0 && next != '\r' && length < sizeof line - 1) {
    line[length++] = static_cast<char>(next);
  }
}
