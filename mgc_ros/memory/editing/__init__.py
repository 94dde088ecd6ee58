"""What a person does to a memory, where that takes more than SQL, and the methods of `Memory` for it."""
