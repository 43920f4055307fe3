// Answers each line with "ok" and the line. The answer to "slow?" takes 700 ms, and an event comes
// before the answer to "event?".

void setup() {
  Serial.begin(115200);
  Serial.print("READY\n");
}

void loop() {
  if (!Serial.available()) return;
  const String line = Serial.readStringUntil('\n');
  if (line == "slow?") delay(700);
  if (line == "event?") Serial.print("!door\n");
  Serial.print("ok " + line + "\n");
}
