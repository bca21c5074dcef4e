// LLVM's own pseudo-probe decoder behind the thinnest possible command line.
// It is the reference for results and the fastest peer for timings: no
// disassembly and no DWARF, only what llvm-profgen and BOLT call to get probes.
//
//   llvm-probes count  FILE          decode, index by address, print totals
//   llvm-probes tsv    FILE          one line per probe, by address
//   llvm-probes print  FILE          LLVM's own listing of every address
//   llvm-probes lookup FILE          LLVM's own listing of each hex address on stdin
//   llvm-probes tally  FILE          how many named probes are at those addresses
//
// It inherits LLVM's mistakes, such as putting two functions of one name in one place.
//
// tsv columns: address (hex), GUID (hex), index, type, discriminator, and the
// inline context, outermost first, as GUID:site joined by commas.

#include "llvm/MC/MCPseudoProbe.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/MD5.h"
#include "llvm/Support/raw_ostream.h"
#include <cstdio>
#include <cstdlib>

using namespace llvm;

static ExitOnError Check("llvm-probes: ");

[[noreturn]] static void fail(const Twine &Message)
{
	errs() << "llvm-probes: " << Message << "\n";
	std::exit(2);
}

static StringRef sectionBytes(const object::ObjectFile &File, StringRef Name)
{
	for (const object::SectionRef &Section : File.sections())
		if (Check(Section.getName()) == Name)
			return Check(Section.getContents());
	fail("no " + Name + " section");
}

static MCPseudoProbeDecoder::Uint64Map functionStarts(const object::ObjectFile &File)
{
	MCPseudoProbeDecoder::Uint64Map Starts;
	for (const object::SymbolRef &Symbol : File.symbols())
		if (Check(Symbol.getType()) == object::SymbolRef::ST_Function)
			Starts[MD5Hash(Check(Symbol.getName()))] = Check(Symbol.getAddress());
	return Starts;
}

static void printContext(const MCDecodedPseudoProbeInlineTree &Node)
{
	if (!Node.hasInlineSite())
		return;
	auto &Parent = *static_cast<const MCDecodedPseudoProbeInlineTree *>(Node.Parent);
	printContext(Parent);
	outs() << (Parent.hasInlineSite() ? "," : "") << format_hex(Parent.Guid, 18) << ':'
	       << std::get<1>(Node.getInlineSite());
}

static void printTsv(const MCPseudoProbeDecoder &Decoder)
{
	static const char *const Types[] = { "Block", "IndirectCall", "DirectCall" };
	for (const MCDecodedPseudoProbe &Probe : Decoder.getAddress2ProbesMap()) {
		outs() << format_hex(Probe.getAddress(), 3) << '\t'
		       << format_hex(Probe.getGuid(), 18) << '\t' << Probe.getIndex() << '\t'
		       << Types[Probe.getType()] << '\t' << Probe.getDiscriminator() << '\t';
		printContext(*Probe.getInlineTreeNode());
		outs() << '\n';
	}
}

int main(int Argc, char **Argv)
{
	if (Argc != 3)
		fail("usage: llvm-probes count|tsv|print|lookup FILE");
	StringRef Mode = Argv[1];
	auto Owner = Check(object::ObjectFile::createObjectFile(Argv[2]));
	const object::ObjectFile &File = *Owner.getBinary();
	StringRef Descs = sectionBytes(File, ".pseudo_probe_desc");
	StringRef Probes = sectionBytes(File, ".pseudo_probe");

	// Never freed, so that teardown is not charged to the peer.
	auto &Decoder = *new MCPseudoProbeDecoder;
	if (!Decoder.buildGUID2FuncDescMap(Descs.bytes_begin(), Descs.size(), true) ||
	    !Decoder.buildAddress2ProbeMap(Probes.bytes_begin(), Probes.size(), {},
					   functionStarts(File)))
		fail("malformed probe section");

	if (Mode == "count")
		outs() << "probes " << Decoder.getAddress2ProbesMap().size() << "\nrecords "
		       << Decoder.getInlineTreeVec().size() << "\ndescriptors "
		       << Decoder.getGUID2FuncDescMap().size() << "\n";
	else if (Mode == "tsv")
		printTsv(Decoder);
	else if (Mode == "print")
		Decoder.printProbesForAllAddresses(outs());
	else if (Mode == "lookup")
		for (unsigned long Address; std::scanf("%lx", &Address) == 1;)
			Decoder.printProbeForAddress(outs(), Address);
	else if (Mode == "tally") {
		size_t Found = 0;
		for (unsigned long Address; std::scanf("%lx", &Address) == 1;)
			for (const MCDecodedPseudoProbe &Probe :
			     Decoder.getAddress2ProbesMap().find(Address))
				Found += Decoder.getFuncDescForGUID(Probe.getGuid()) != nullptr;
		outs() << Found << "\n";
	} else
		fail("unknown mode " + Mode);
	return 0;
}
