; llvm-spirv 15 writes the annotation's strings as globals with Function storage, which is invalid.
target triple = "spir64-unknown-unknown"

%struct.point = type { i32, float }

@tag = private unnamed_addr constant [4 x i8] c"hot\00", section "llvm.metadata"

define spir_kernel void @count(i32 addrspace(1)* %total, i32 %step) {
  %point = alloca %struct.point
  %x = getelementptr inbounds %struct.point, %struct.point* %point, i32 0, i32 0
  %tag = getelementptr inbounds [4 x i8], [4 x i8]* @tag, i32 0, i32 0
  %tagged = call i32* @llvm.ptr.annotation.p0i32(i32* %x, i8* %tag, i8* null, i32 0, i8* null)
  %old = load i32, i32 addrspace(1)* %total
  store i32 %old, i32* %tagged
  %kept = load i32, i32* %x
  %new = add i32 %kept, %step
  store i32 %new, i32 addrspace(1)* %total
  ret void
}

declare i32* @llvm.ptr.annotation.p0i32(i32*, i8*, i8*, i32, i8*)
