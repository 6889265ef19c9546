/* Does nothing, so that its run is all start-up. */
int main(void)
{
    return 0;
}
