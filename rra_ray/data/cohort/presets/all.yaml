# Every stay that ended with the patient alive.
{}
