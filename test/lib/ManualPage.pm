# The code blocks of a page under docs/, so that tests run what the reader sees.
package ManualPage;

use strict;
use warnings;

sub new
{
	my ($class, $name, $language) = @_;
	open my $file, '<', "docs/$name.md" or die "docs/$name.md: $!";
	my $text = do { local $/; <$file> };
	return bless { unused => [ $text =~ /^```$language\n(.*?)^```$/msg ] }, $class;
}

# Hands out the next block, which must contain the given words.
sub take
{
	my ($self, $words) = @_;
	my $block = shift @{ $self->{unused} } // '';
	die "expected a block with \"$words\", found:\n$block" if index($block, $words) < 0;
	return $block;
}

sub unused { return scalar @{ $_[0]{unused} } }

1;
