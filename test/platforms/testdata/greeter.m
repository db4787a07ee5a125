// There are no system headers here, so the program declares what it uses.
typedef struct { double x, y; } Point;

@protocol Named
- (const char *)name;
@optional
- (void)rename:(id)name;
@end

__attribute__((objc_root_class)) @interface NSObject { Class isa; }
+ (id)alloc;
- (id)init;
- (void)log:(id)text level:(int)level;
@end

@interface NSString : NSObject
+ (id)stringWithFormat:(id)format, ...;
@end

@interface Greeter : NSObject <Named> { int _count; Point _place; }
@property (nonatomic, copy) NSString *title;
@end

@implementation Greeter
+ (id)greeter { return [[self alloc] init]; }
- (id)init { self = [super init]; _count = 3; return self; }
- (const char *)name { return "greeter"; }
- (void)moveBy:(double)distance { _place.x += distance; }
- (int)greet:(id)who times:(int)times {
    [self log:[NSString stringWithFormat:@"Hello, %@", who] level:times + 7];
    return ++_count;
}
@end

@interface NSString (Shouting)
@end

@implementation NSString (Shouting)
- (void)shout { [self log:self level:9]; }
@end

// Newer compilers call a stub of the linker's that loads the selector.
void sendMove(id, void *, double) __asm__("_objc_msgSend$moveBy:");

int main(int argc, char **argv) {
    Greeter *greeter = [Greeter greeter];
    sendMove(greeter, 0, argc);
    return [greeter greet:@"world" times:argc] + 1;
}
